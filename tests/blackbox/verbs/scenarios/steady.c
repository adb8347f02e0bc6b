// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Traffic for the harness to watch or to disturb. */
#include <stdio.h>
#include <unistd.h>

#include "../scenario.h"

#define DATAGRAMS 200

static bool is_told_to_stop(struct endpoint *self)
{
	bool ours = !access("stop", F_OK), theirs;

	exchange(self, &ours, &theirs, sizeof(ours));
	return ours || theirs;
}

/* It checks every byte, and goes on until the file `stop` appears. */
SCENARIO(driven, steady_traffic)
{
	static const size_t lengths[] = { SHORT_MESSAGE, 9000, LONG_MESSAGE };
	struct bundle bundle = bundle_open(self, NULL);

	for (unsigned int round = 0; !is_told_to_stop(self); round++) {
		for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
			run_basic_transfers(&bundle, lengths[i]);
		if (!round)
			printf("flowing %d %u\n", getpid(), bundle.connection[0]->qp->qp_num);
	}
	bundle_close(&bundle);
}

/* The same over a new connection in each round too. */
SCENARIO(driven, traffic_and_connects)
{
	struct bundle lasting = bundle_open(self, NULL);

	for (unsigned int round = 0; !is_told_to_stop(self); round++) {
		struct bundle passing = bundle_open(self, NULL);

		run_basic_transfers(&passing, SHORT_MESSAGE);
		bundle_close(&passing);
		run_basic_transfers(&lasting, LONG_MESSAGE);
		if (!round)
			printf("flowing %d %u\n", getpid(), lasting.connection[0]->qp->qp_num);
	}
	bundle_close(&lasting);
}

/* As steady_traffic, but then it rests with its QPs open. */
SCENARIO(driven, traffic_then_rest)
{
	struct bundle bundle = bundle_open(self, NULL);

	for (unsigned int round = 0; !is_told_to_stop(self); round++) {
		run_basic_transfers(&bundle, SHORT_MESSAGE);
		if (!round)
			printf("flowing %d\n", getpid());
	}
	pause_for_harness("");
	bundle_close(&bundle);
}

/* Each UC message is one packet, whose length is its number. */
SCENARIO(driven, numbered_packets)
{
	struct lane lane =
		lane_open(self, DATAGRAMS, &(struct connection_options){ .type = IBV_QPT_UC });

	for (size_t length = 1; self->initiator && length <= DATAGRAMS; length++)
		lane_run(&lane, IBV_WR_RDMA_WRITE, length, IBV_WC_SUCCESS);
	lane_close(&lane);
}

/* The initiator's QP is failed from outside, while a SEND waits for a receive. */
SCENARIO(driven, qp_is_failed)
{
	struct lane lane = lane_open(self, SHORT_MESSAGE, NULL);

	if (self->initiator) {
		lane_post(&lane, IBV_WR_SEND, SHORT_MESSAGE);
		printf("waiting %d %u\n", getpid(), lane.qp->qp_num);
		expect_async_event(self, IBV_EVENT_QP_FATAL, lane.qp);
		expect_send(lane.connection, IBV_WC_WR_FLUSH_ERR);
	}
	barrier(self);
	check_equal(connection_state(lane.connection), self->initiator ? IBV_QPS_ERR : IBV_QPS_RTS);
	lane_close(&lane);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* On the kernel device a buffer is its program's alone, and so is a connection. */
#include <pthread.h>
#include <stdatomic.h>

#include "../verbs/scenario.h"

#define SCHEDULED_MESSAGE (32 * KIB)

/* The harness holds the initiator's packets in a queue from the one pause until the other. */
static void reuse_while_queued(struct endpoint *self, enum ibv_wr_opcode opcode)
{
	struct lane lane = lane_open(self, SCHEDULED_MESSAGE, NULL);

	/* The first message settles that the second goes by scheduled transfer. */
	if (self->initiator) {
		lane_run(&lane, opcode, SCHEDULED_MESSAGE, IBV_WC_SUCCESS);
	} else {
		lane_offer(&lane, SCHEDULED_MESSAGE);
		lane_expect(&lane, SCHEDULED_MESSAGE);
		memset(lane.buffer.bytes, BLANK, SCHEDULED_MESSAGE);
		lane_offer(&lane, SCHEDULED_MESSAGE);
		pause_for_harness("");
	}
	barrier(self);
	if (self->initiator) {
		lane_run(&lane, opcode, SCHEDULED_MESSAGE, IBV_WC_RETRY_EXC_ERR);
		check_ok(ibv_dereg_mr(lane.buffer.mr));
		lane.buffer.mr = NULL;
		pattern_fill(lane.buffer.bytes, SCHEDULED_MESSAGE, ~lane.seed, 0);
		pause_for_harness("");
	}
	barrier(self);
	if (!self->initiator)
		lane_expect(&lane, SCHEDULED_MESSAGE);
	lane_close(&lane);
}

SCENARIO(driven, a_queued_send_keeps_its_bytes)
{
	reuse_while_queued(self, IBV_WR_SEND);
}

SCENARIO(driven, a_queued_write_keeps_its_bytes)
{
	reuse_while_queued(self, IBV_WR_RDMA_WRITE_WITH_IMM);
}

static atomic_bool has_sent_all;

static void *keep_changing(void *bytes)
{
	for (int value = 0; !atomic_load(&has_sent_all); value++)
		memset(bytes, value, SCHEDULED_MESSAGE);
	return NULL;
}

/* Its bytes share datagrams with those of other users, which must not be lost for it. */
SCENARIO(driven, a_changing_buffer_is_sent)
{
	struct lane lane = lane_open(self, SCHEDULED_MESSAGE, NULL);
	pthread_t thread;

	if (self->initiator) {
		check_ok(pthread_create(&thread, NULL, keep_changing, lane.buffer.bytes));
		for (int i = 0; i < 200; i++)
			lane_run(&lane, IBV_WR_RDMA_WRITE, SCHEDULED_MESSAGE, IBV_WC_SUCCESS);
		atomic_store(&has_sent_all, true);
		check_ok(pthread_join(thread, NULL));
	}
	lane_close(&lane);
}

/* It has the peer's address and the right PSN. */
SCENARIO(driven, a_third_qp_is_not_heard)
{
	const struct connection_options options = { .few_retries = true };
	struct lane lane = lane_open(self, SHORT_MESSAGE, NULL);

	if (!self->initiator)
		lane_offer(&lane, SHORT_MESSAGE);
	barrier(self);
	if (self->initiator) {
		struct connection *third = connection_create(self, &options);

		third->peer = lane.connection->peer;
		connection_start(third, &options);
		post(third, IBV_WR_SEND, lane_sge(&lane, 1), (struct remote){});
		expect_send(third, IBV_WC_RETRY_EXC_ERR);
		connection_close(third);
		lane_run(&lane, IBV_WR_SEND, SHORT_MESSAGE, IBV_WC_SUCCESS);
	} else {
		lane_expect(&lane, SHORT_MESSAGE);
	}
	lane_close(&lane);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* While stpd does not answer, only the calls that need it wait. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "../scenario.h"

#define ROUNDS	 20
#define GRH_SIZE 40

static const struct connection_options datagrams = { .type = IBV_QPT_UD };

/* Another context of this process, to which there is no ring yet. */
static struct connection *open_stranger(const struct endpoint *self, struct endpoint *stranger,
					const struct connection_options *options)
{
	*stranger = (struct endpoint){ .gid_index = self->gid_index };
	endpoint_open_device(stranger);
	return connection_loop(stranger, options);
}

static void close_stranger(struct connection *connection)
{
	struct endpoint *stranger = connection->endpoint;

	connection_close(connection);
	endpoint_close_device(stranger);
}

static void *start_connection(void *connection)
{
	connection_start(connection, NULL);
	return NULL;
}

static struct ibv_ah *post_datagram(struct connection *from, const struct connection *to,
				    struct ibv_sge sge)
{
	struct ibv_ah_attr path = path_to(from->endpoint, to->peer.gid);
	struct ibv_send_wr request = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.wr.ud = { ibv_create_ah(from->endpoint->pd, &path), to->qp->qp_num, QKEY },
	};

	check(request.wr.ud.ah);
	post_request(from, &request);
	return request.wr.ud.ah;
}

/* The harness stops stpd at the pause, and lets it go on after "flowed". */
SCENARIO(driven, stalled_daemon)
{
	struct bundle lasting = bundle_open(self, NULL);
	struct endpoint strangers[2];
	struct connection *called = open_stranger(self, &strangers[0], NULL);
	struct connection *receiver = open_stranger(self, &strangers[1], &datagrams);
	struct connection *sender = connection_loop(self, &datagrams), *caller;
	struct buffer sent = buffer_create(self, 1);
	struct buffer arrived = buffer_create(&strangers[1], GRH_SIZE + 1);
	struct ibv_ah *address;
	pthread_t thread;

	post_receive(receiver, buffer_sge(&arrived, 0, GRH_SIZE + 1));
	pause_for_harness("");
	caller = connection_create(self, NULL);
	caller->peer = called->peer;
	check_ok(pthread_create(&thread, NULL, start_connection, caller));
	sent.bytes[0] = 1;
	address = post_datagram(sender, receiver, buffer_sge(&sent, 0, 1));
	/* UCX does this, as a card has read the buffer long before. */
	sent.bytes[0] = 2;
	for (int round = 0; round < ROUNDS; round++) {
		struct bundle passing = bundle_open(self, NULL);

		run_basic_transfers(&passing, SHORT_MESSAGE);
		bundle_close(&passing);
		run_basic_transfers(&lasting, SHORT_MESSAGE);
		usleep(1000);
	}
	check_empty(sender->sends.cq);
	puts("flowed");

	check_ok(pthread_join(thread, NULL));
	check_equal(connection_state(caller), IBV_QPS_RTS);
	expect_send(sender, IBV_WC_SUCCESS);
	expect_receive(receiver, IBV_WC_SUCCESS);
	check_ok(ibv_destroy_ah(address));
	check_equal(arrived.bytes[GRH_SIZE], 1);
	buffer_destroy(&sent);
	buffer_destroy(&arrived);
	connection_close(caller);
	connection_close(sender);
	close_stranger(receiver);
	close_stranger(called);
	bundle_close(&lasting);
}

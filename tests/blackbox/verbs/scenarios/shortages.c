// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The device outlasts a program that leaves it short of something for a while. */
#include <sys/resource.h>
#include <unistd.h>

#include "../scenario.h"

/* More than a socket holds, even with a large net.core.wmem_max. */
SCENARIO(single, unread_events)
{
	const int count = 15000;
	struct connection *loop =
		connection_loop(self, &(struct connection_options){ .events = true });
	struct ibv_cq *cq;
	void *context;
	long before;

	for (int i = 0; i < count; i++) {
		check_ok(ibv_req_notify_cq(loop->sends.cq, 0));
		post(loop, IBV_WR_RDMA_WRITE, (struct ibv_sge){}, (struct remote){});
		expect_send(loop, IBV_WC_SUCCESS);
	}
	before = sleeps_so_far();
	usleep(200000);
	check(sleeps_so_far() - before < 20);
	for (int i = 0; i < count; i++) {
		await_readable(loop->channel->fd);
		check_ok(ibv_get_cq_event(loop->channel, &cq, &context));
	}
	ibv_ack_cq_events(cq, count);
	check_silent(loop->channel->fd);
	connection_close(loop);
}

static struct rlimit use_up_descriptors(void)
{
	int lowest_free = dup(STDERR_FILENO);
	struct rlimit before;

	check(lowest_free >= 0 && !close(lowest_free) && !getrlimit(RLIMIT_NOFILE, &before));
	check_ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ lowest_free, before.rlim_max }));
	return before;
}

/* The target has no descriptor to spare at the moment when the initiator connects. */
SCENARIO(single, no_free_descriptor)
{
	struct connection *connection = connection_create(self, NULL);
	struct qp_address ours = { .qpn = connection->qp->qp_num };
	struct rlimit before;

	check_ok(ibv_query_gid(self->context, PORT_NUMBER, self->gid_index, &ours.gid));
	if (!self->initiator)
		before = use_up_descriptors();
	exchange(self, &ours, &connection->peer, sizeof(ours));
	if (self->initiator)
		connection_start(connection, NULL);
	barrier(self);
	if (!self->initiator) {
		usleep(30000);
		check_ok(setrlimit(RLIMIT_NOFILE, &before));
		connection_start(connection, NULL);
	}
	barrier(self);
	post(connection, IBV_WR_RDMA_WRITE, (struct ibv_sge){}, (struct remote){});
	expect_send(connection, IBV_WC_SUCCESS);
	barrier(self);
	connection_close(connection);
}

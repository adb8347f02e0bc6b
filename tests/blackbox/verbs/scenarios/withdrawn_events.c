// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Destroying an object withdraws its unread events, leaves the others', and is cheap. */
#include <fcntl.h>
#include <time.h>

#include "../scenario.h"

#define FEW  100
#define MANY (16 * FEW)

struct crowd {
	struct ibv_comp_channel *channel;
	struct ibv_srq *srq;
	struct ibv_cq *cqs[MANY];
	struct ibv_qp *qps[MANY];
	size_t count;
};

/* In ERR the QP raises its last-WQE event, and its CQ a completion event for a flushed send. */
static void add_member(struct endpoint *self, struct crowd *crowd, size_t index)
{
	struct ibv_cq *cq = ibv_create_cq(self->context, 1, NULL, crowd->channel, 0);
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.send_cq = cq,
		.recv_cq = cq,
		.srq = crowd->srq,
		.cap = { .max_send_wr = 1, .max_send_sge = 1 },
	};
	struct connection member = { .endpoint = self };
	struct ibv_wc wc;

	check(cq);
	member.qp = ibv_create_qp(self->pd, &attr);
	check(member.qp);
	member.peer = (struct qp_address){ endpoint_gid(self), member.qp->qp_num };
	connection_start(&member, NULL);
	connection_move(&member, IBV_QPS_ERR);
	check_ok(ibv_req_notify_cq(cq, 0));
	post(&member, IBV_WR_SEND, (struct ibv_sge){}, (struct remote){});
	wc = await_completion(cq);
	check_status(&wc, IBV_WC_WR_FLUSH_ERR);
	crowd->cqs[index] = cq;
	crowd->qps[index] = member.qp;
}

static void crowd_open(struct endpoint *self, struct crowd *crowd, size_t count)
{
	crowd->channel = ibv_create_comp_channel(self->context);
	crowd->srq = ibv_create_srq(self->pd, &(struct ibv_srq_init_attr){ .attr = { 1, 1 } });
	check(crowd->channel && crowd->srq);
	crowd->count = count;
	for (size_t i = 0; i < count; i++)
		add_member(self, crowd, i);
}

static void destroy_every_other(struct crowd *crowd, size_t first)
{
	for (size_t i = first; i < crowd->count; i += 2) {
		check_ok(ibv_destroy_qp(crowd->qps[i]));
		check_ok(ibv_destroy_cq(crowd->cqs[i]));
	}
}

static void crowd_close(struct endpoint *self, struct crowd *crowd)
{
	check_silent(self->context->async_fd);
	check_silent(crowd->channel->fd);
	check_ok(ibv_destroy_srq(crowd->srq));
	check_ok(ibv_destroy_comp_channel(crowd->channel));
}

/* The descriptors do not block, so each event must be there the moment that it is asked for. */
SCENARIO(single, events_of_survivors)
{
	struct crowd crowd;

	if (!self->initiator)
		return;
	crowd_open(self, &crowd, FEW);
	check_ok(fcntl(self->context->async_fd, F_SETFL, O_NONBLOCK));
	check_ok(fcntl(crowd.channel->fd, F_SETFL, O_NONBLOCK));
	destroy_every_other(&crowd, 0);
	for (size_t i = 1; i < crowd.count; i += 2) {
		struct ibv_async_event event;
		struct ibv_cq *cq;
		void *context;

		check_ok(ibv_get_async_event(self->context, &event));
		check_equal(event.event_type, IBV_EVENT_QP_LAST_WQE_REACHED);
		check(event.element.qp == crowd.qps[i]);
		ibv_ack_async_event(&event);
		check_ok(ibv_get_cq_event(crowd.channel, &cq, &context));
		check(cq == crowd.cqs[i]);
		ibv_ack_cq_events(cq, 1);
	}
	destroy_every_other(&crowd, 1);
	crowd_close(self, &crowd);
}

static double processor_seconds(void)
{
	struct timespec now;

	check_ok(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now));
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double cost_of_each(struct endpoint *self, size_t count)
{
	struct crowd crowd;
	double start, cost;

	crowd_open(self, &crowd, count);
	start = processor_seconds();
	destroy_every_other(&crowd, 0);
	destroy_every_other(&crowd, 1);
	cost = (processor_seconds() - start) / (double)count;
	crowd_close(self, &crowd);
	return cost;
}

/* A quadratic cost would be sixteen times as much. The kernel's own files are not ours to judge. */
SCENARIO(single, unread_events_cost_alike)
{
	if (self->initiator && !self->pins_memory)
		check(cost_of_each(self, MANY) < 6 * cost_of_each(self, FEW));
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A thread can be cancelled while it waits for an event, and in no other verb. */
#include <pthread.h>

#include "../scenario.h"

/* Cancelled frames hold no variables, whose guards AddressSanitizer would never take down. */
struct errand {
	struct endpoint own;
	struct connection *connection;
	bool is_done;
	struct ibv_async_event event;
	struct ibv_cq *cq;
	void *cq_context;
};

static void run_until_cancelled(void *(*body)(void *), struct errand *errand)
{
	pthread_t thread;
	void *result;

	check_ok(pthread_create(&thread, NULL, body, errand));
	check_ok(pthread_join(thread, &result));
	check(result == PTHREAD_CANCELED);
}

/* The harness prints what the device refuses, which is a cancellation point, so nothing fails. */
static void send_datagram(struct endpoint *self, struct connection *loop)
{
	struct ibv_ah_attr path = path_to(self, loop->peer.gid);
	struct ibv_send_wr request = {
		.opcode = IBV_WR_SEND,
		.wr.ud = { ibv_create_ah(self->pd, &path), loop->qp->qp_num, QKEY },
	};

	check(request.wr.ud.ah);
	post_request(loop, &request);
	expect_send(loop, IBV_WC_SUCCESS);
	check_ok(ibv_destroy_ah(request.wr.ud.ah));
}

/* Only the first use of a path asks stpd and opens descriptors, so each has a new context. */
static __attribute__((noinline)) void use_first_path(struct errand *errand)
{
	struct connection *loop = errand->connection;

	connection_start(loop, NULL);
	if (loop->qp->qp_type == IBV_QPT_UD)
		send_datagram(&errand->own, loop);
	else
		loop_copy(loop, LONG_MESSAGE);
	check_ok(ibv_req_notify_cq(loop->sends.cq, 0));
	connection_close(loop);
	endpoint_close_device(&errand->own);
	errand->is_done = true;
}

static void *work_though_cancelled(void *errand)
{
	check_ok(pthread_cancel(pthread_self()));
	use_first_path(errand);
	pthread_testcancel();
	return NULL;
}

SCENARIO(single, cancelled_in_verbs)
{
	const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UD };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		struct errand errand = { .own.gid_index = self->gid_index };

		endpoint_open_device(&errand.own);
		errand.connection = connection_create(
			&errand.own, &(struct connection_options){ .type = types[i] });
		errand.connection->peer =
			(struct qp_address){ endpoint_gid(self), errand.connection->qp->qp_num };
		run_until_cancelled(work_though_cancelled, &errand);
		check(errand.is_done);
	}
}

static void *await_completion_event(void *argument)
{
	struct errand *errand = argument;

	check_ok(pthread_cancel(pthread_self()));
	ibv_get_cq_event(errand->connection->channel, &errand->cq, &errand->cq_context);
	return NULL;
}

static void *await_async_event(void *argument)
{
	struct errand *errand = argument;

	check_ok(pthread_cancel(pthread_self()));
	ibv_get_async_event(errand->connection->qp->context, &errand->event);
	return NULL;
}

SCENARIO(single, cancelled_in_waits)
{
	struct errand errand = {
		.connection = connection_loop(self, &(struct connection_options){ .events = true }),
	};

	run_until_cancelled(await_completion_event, &errand);
	run_until_cancelled(await_async_event, &errand);
	loop_copy(errand.connection, SHORT_MESSAGE);
	connection_close(errand.connection);
}

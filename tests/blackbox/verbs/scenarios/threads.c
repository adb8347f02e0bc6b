// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Many threads on one context. */
#include <pthread.h>
#include <sched.h>

#include "../scenario.h"

#define THREADS		 4
#define SENDS_PER_THREAD 500
#define SENDS		 (THREADS * SENDS_PER_THREAD)

static void run_threads(void *(*body)(void *argument), void *argument)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		check_ok(pthread_create(&threads[i], NULL, body, argument));
	for (int i = 0; i < THREADS; i++)
		check_ok(pthread_join(threads[i], NULL));
}

/* Every thread posts to the same QP, and takes whichever completions it finds. */
struct crowd {
	struct lane lane;
	bool sends;
	uint32_t posted;
	uint32_t completed;
	bool seen[SENDS];
};

static int try_post(struct crowd *crowd, uint32_t number)
{
	struct ibv_sge sge = lane_sge(&crowd->lane, SHORT_MESSAGE);
	struct ibv_recv_wr *bad_receive, receive = { .sg_list = &sge, .num_sge = 1 };
	struct ibv_send_wr *bad_send, send = {
		.wr_id = number,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND_WITH_IMM,
		.send_flags = IBV_SEND_SIGNALED,
		.imm_data = number,
	};

	return crowd->sends ? ibv_post_send(crowd->lane.qp, &send, &bad_send)
			    : ibv_post_recv(crowd->lane.qp, &receive, &bad_receive);
}

static void take_completion(struct crowd *crowd, time_t deadline)
{
	struct ibv_cq *cq = crowd->sends ? crowd->lane.qp->send_cq : crowd->lane.qp->recv_cq;
	struct ibv_wc wc;
	uint64_t number;

	if (!ibv_poll_cq(cq, 1, &wc)) {
		check_deadline(deadline, "a completion");
		sched_yield();
		return;
	}
	check_status(&wc, IBV_WC_SUCCESS);
	number = crowd->sends ? wc.wr_id : wc.imm_data;
	check(number < SENDS && !__atomic_exchange_n(&crowd->seen[number], true, __ATOMIC_RELAXED));
	__atomic_fetch_add(&crowd->completed, 1, __ATOMIC_RELAXED);
}

static void *post_and_poll(void *argument)
{
	struct crowd *crowd = argument;
	time_t deadline = new_deadline();

	for (int i = 0; i < SENDS_PER_THREAD; i++) {
		uint32_t number = __atomic_fetch_add(&crowd->posted, 1, __ATOMIC_RELAXED);
		int error;

		while ((error = try_post(crowd, number)) == ENOMEM)
			take_completion(crowd, deadline);
		check_ok(error);
	}
	while (__atomic_load_n(&crowd->completed, __ATOMIC_RELAXED) < SENDS)
		take_completion(crowd, deadline);
	return NULL;
}

SCENARIO(threads, one_qp)
{
	struct crowd crowd = { .lane = lane_open(self, SHORT_MESSAGE, NULL),
			       .sends = self->initiator };

	run_threads(post_and_poll, &crowd);
	lane_close(&crowd.lane);
}

static void *churn_objects(void *argument)
{
	struct endpoint own = *(struct endpoint *)argument;

	for (int i = 0; i < 10; i++) {
		struct connection *loop =
			connection_loop(&own, &(struct connection_options){ .events = true });
		struct ibv_ah_attr path = path_to(&own, loop->peer.gid);
		struct ibv_ah *ah = ibv_create_ah(own.pd, &path);

		check(ah);
		check_ok(ibv_req_notify_cq(loop->sends.cq, 0));
		loop_copy(loop, i % 2 ? SHORT_MESSAGE : LONG_MESSAGE);
		await_readable(loop->channel->fd);
		check_ok(ibv_resize_cq(loop->sends.cq, 2 * QUEUE_DEPTH));
		check_ok(ibv_destroy_ah(ah));
		connection_close(loop);
	}
	return NULL;
}

SCENARIO(threads, objects_come_and_go)
{
	run_threads(churn_objects, self);
}

static void *use_own_context(void *argument)
{
	struct endpoint own = *(struct endpoint *)argument;

	endpoint_open_device(&own);
	check_device_works(&own);
	endpoint_close_device(&own);
	return NULL;
}

SCENARIO(threads, contexts_come_and_go)
{
	run_threads(use_own_context, self);
}

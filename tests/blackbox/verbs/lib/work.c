// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "work.h"

#include <sched.h>

#include "check.h"

void post_request(struct connection *connection, struct ibv_send_wr *request)
{
	struct work_queue *queue = &connection->sends;
	struct ibv_send_wr *refused;
	uint32_t length = 0;

	for (int i = 0; i < request->num_sge; i++)
		length += request->sg_list[i].length;
	queue->length[queue->posted % QUEUE_DEPTH] = length;
	request->wr_id = queue->posted++;
	request->send_flags |= IBV_SEND_SIGNALED;
	check_ok(ibv_post_send(connection->qp, request, &refused));
}

void post_receive_list(struct connection *connection, struct ibv_sge *sges, unsigned int count)
{
	struct ibv_recv_wr *refused, request = {
		.wr_id = connection->receives.posted++,
		.sg_list = sges,
		.num_sge = (int)count,
	};

	check_ok(ibv_post_recv(connection->qp, &request, &refused));
}

void post(struct connection *connection, enum ibv_wr_opcode opcode, struct ibv_sge sge,
	  struct remote remote)
{
	struct ibv_send_wr request = {
		.opcode = opcode,
		.sg_list = &sge,
		.num_sge = 1,
		.wr.rdma = { .remote_addr = remote.address, .rkey = remote.rkey },
	};

	post_request(connection, &request);
}

void post_receive(struct connection *connection, struct ibv_sge sge)
{
	post_receive_list(connection, &sge, 1);
}

bool poll_completion(struct connection *connection, struct work_queue *queue, struct ibv_wc *wc)
{
	int found = ibv_poll_cq(queue->cq, 1, wc);

	check(found >= 0);
	if (!found)
		return false;
	check_equal(wc->qp_num, connection->qp->qp_num);
	check_equal(wc->wr_id, queue->completed++);
	check(queue->completed <= queue->posted);
	if (wc->status == IBV_WC_SUCCESS)
		connection->endpoint->bytes_moved += queue->length[wc->wr_id % QUEUE_DEPTH];
	return true;
}

void check_status(const struct ibv_wc *wc, enum ibv_wc_status status)
{
	if (wc->status != status)
		fail("request %llu ended with \"%s\", not \"%s\"", (unsigned long long)wc->wr_id,
		     ibv_wc_status_str(wc->status), ibv_wc_status_str(status));
}

static struct ibv_wc expect(struct connection *connection, struct work_queue *queue,
			    enum ibv_wc_status status)
{
	time_t deadline = new_deadline();
	struct ibv_wc wc;

	while (!poll_completion(connection, queue, &wc)) {
		check_deadline(deadline, "a completion");
		/* There may be more polling processes than cores. */
		sched_yield();
	}
	check_status(&wc, status);
	return wc;
}

struct ibv_wc await_completion(struct ibv_cq *cq)
{
	time_t deadline = new_deadline();
	struct ibv_wc wc;

	while (ibv_poll_cq(cq, 1, &wc) != 1) {
		check_deadline(deadline, "a completion");
		sched_yield();
	}
	return wc;
}

void check_empty(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	check_equal(ibv_poll_cq(cq, 1, &wc), 0);
}

struct ibv_wc expect_send(struct connection *connection, enum ibv_wc_status status)
{
	return expect(connection, &connection->sends, status);
}

struct ibv_wc expect_receive(struct connection *connection, enum ibv_wc_status status)
{
	return expect(connection, &connection->receives, status);
}

void expect_all_sends(struct connection *connection, enum ibv_wc_status status)
{
	while (connection->sends.completed < connection->sends.posted)
		expect_send(connection, status);
}

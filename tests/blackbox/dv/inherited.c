// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* In the child of a fork, each post and poll on the parent's context either works or fails. */
#include <unistd.h>

#include "../verbs/lib/child.h"
#include "region.h"

static struct share share;
static struct connection *builder;
static struct ibv_srq *srq;
static struct ibv_cq_ex *extended_cq;

/* The kernel's engine serves whoever has the rings. That in a process is not copied by fork(). */
static int expected_error(const struct endpoint *self)
{
	return self->pins_memory ? 0 : EIO;
}

static void check_outcome(const struct endpoint *self, struct connection *connection, int error)
{
	struct ibv_wc wc;

	check_equal(error, expected_error(self));
	if (error) {
		check(ibv_poll_cq(connection->sends.cq, 1, &wc) < 0);
		return;
	}
	wc = await_completion(connection->sends.cq);
	check_status(&wc, IBV_WC_SUCCESS);
}

static void post_sends(struct endpoint *self)
{
	struct ibv_sge sge = buffer_sge(&share.buffer, 0, sizeof(uint64_t));
	struct ibv_send_wr *bad = NULL, write = {
		.opcode = IBV_WR_RDMA_WRITE,
		.send_flags = IBV_SEND_SIGNALED,
		.sg_list = &sge,
		.num_sge = 1,
		.wr.rdma = { share.remote.addr, share.remote.rkey },
	};
	struct stpdv_flush_wr flush = { .send_flags = IBV_SEND_SIGNALED,
					.flags = STPDV_FLUSH_VISIBLE,
					.rkey = share.remote.rkey };
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(builder->qp);

	check_outcome(self, share.connection, ibv_post_send(share.connection->qp, &write, &bad));
	check(bad == (expected_error(self) ? &write : NULL));
	check_outcome(self, share.connection,
		      stpdv_post_flush(share.connection->qp, &flush, sizeof(flush)));
	ibv_wr_start(qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_send(qp);
	ibv_wr_set_sge_list(qp, 0, NULL);
	check_outcome(self, builder, ibv_wr_complete(qp));
}

static void use_inherited(struct endpoint *self)
{
	struct ibv_recv_wr *bad, receive = {};

	check_equal(ibv_post_recv(share.connection->qp, &receive, &bad), expected_error(self));
	check_equal(ibv_post_srq_recv(srq, &receive, &bad), expected_error(self));
	check_equal(ibv_start_poll(extended_cq, &(struct ibv_poll_cq_attr){}),
		    self->pins_memory ? ENOENT : EIO);
	post_sends(self);
}

SCENARIO(region_rules, a_child_is_served_or_refused)
{
	share = share_open(self,
			   (struct stpdv_region_init_attr){ .name = "shared", .length = KIB });
	srq = ibv_create_srq(self->pd, &(struct ibv_srq_init_attr){ .attr = { 1, 1 } });
	extended_cq = ibv_create_cq_ex(self->context, &(struct ibv_cq_init_attr_ex){ .cqe = 1 });
	check(srq && extended_cq);
	builder =
		connection_loop(self, &(struct connection_options){ .builders = true, .srq = srq });
	if (self->initiator)
		check_ok(child_wait(child_start(self, use_inherited)));
	barrier(self);
	/* The queues may have moved on without this process, as after daemon(). */
	_exit(0);
}

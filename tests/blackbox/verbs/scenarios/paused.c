// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Connections that wait while the harness does something to them, and must work afterwards. */
#include <inttypes.h>
#include <stdio.h>

#include "../scenario.h"

static void prove_working(struct bundle *bundle)
{
	run_basic_transfers(bundle, SHORT_MESSAGE);
	run_basic_transfers(bundle, LONG_MESSAGE);
}

SCENARIO(driven, idle)
{
	struct bundle bundle = bundle_open(self, NULL);

	prove_working(&bundle);
	pause_for_harness("");
	barrier(self);
	prove_working(&bundle);
	bundle_close(&bundle);
}

/* The target prints what a WRITE with PSN 0 needs, so that a stray packet has just one flaw. */
SCENARIO(driven, stray_packets)
{
	struct bundle bundle = bundle_open(self, NULL);
	struct buffer bait = buffer_create(self, SHORT_MESSAGE);
	char details[64];

	if (!self->initiator) {
		snprintf(details, sizeof(details), "%u %" PRIuPTR " %u",
			 bundle.connection[0]->qp->qp_num, (uintptr_t)bait.bytes, bait.mr->rkey);
		pause_for_harness(details);
	}
	barrier(self);
	prove_working(&bundle);
	blank_check(bait.bytes, bait.length, "the buffer that the stray packets named");
	buffer_destroy(&bait);
	bundle_close(&bundle);
}

/* The initiator prints its QP's number and the peer's, and pauses again when it has only a PD. */
SCENARIO(driven, listed)
{
	static char memory[3 * 4096];
	struct connection *connection =
		connection_open(self, &(struct connection_options){ .first_psn = 77 });
	struct ibv_pd *pd = ibv_alloc_pd(self->context);
	struct ibv_cq *cq = ibv_create_cq(self->context, 16, NULL, NULL, 0);
	struct ibv_srq_init_attr shared = { .attr = { .max_wr = 4, .max_sge = 1 } };
	struct ibv_srq *srq = ibv_create_srq(pd, &shared);
	struct ibv_qp_init_attr datagram = { .send_cq = cq,
					     .recv_cq = cq,
					     .srq = srq,
					     .cap.max_send_wr = 1,
					     .qp_type = IBV_QPT_UD };
	struct ibv_qp *qp = ibv_create_qp(pd, &datagram);
	struct ibv_mr *mr = ibv_reg_mr(self->pd, memory, 1, 0);
	char details[64];

	check(pd && cq && srq && qp && mr);
	check_ok(ibv_resize_cq(cq, 8192));
	check_ok(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION | IBV_REREG_MR_CHANGE_PD, pd,
			      memory, sizeof(memory), 0));
	snprintf(details, sizeof(details), "%u %" PRIu64, connection->qp->qp_num,
		 connection->peer.qpn);
	barrier(self);
	if (self->initiator)
		pause_for_harness(details);
	barrier(self);
	check_ok(ibv_dereg_mr(mr));
	check_ok(ibv_destroy_qp(qp));
	check_ok(ibv_destroy_srq(srq));
	check_ok(ibv_destroy_cq(cq));
	check_ok(ibv_dealloc_pd(pd));
	connection_close(connection);
	barrier(self);
	if (self->initiator)
		pause_for_harness("");
	barrier(self);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A verb refuses an object whose handle or context is wrong, and leaves it as it was. */
#include "../scenario.h"

/* Runs the statements with the object's handle spoilt. */
#define WITH_WRONG_HANDLE(object, ...)          \
	do {                                    \
		(object)->handle ^= 0x5a5a5a01; \
		__VA_ARGS__;                    \
		(object)->handle ^= 0x5a5a5a01; \
	} while (0)

#define check_unknown(call) check_equal(call, ENOENT)

#define DESTROY_AT_SECOND_TRY(object, destroy)                             \
	do {                                                               \
		WITH_WRONG_HANDLE(object, check_unknown(destroy(object))); \
		check_ok(destroy(object));                                 \
	} while (0)

static void use_wrong_pd(struct endpoint *self, struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
	struct ibv_ah_attr path = path_to(self, endpoint_gid(self));

	check_refused(ibv_create_qp(pd, init), ENOENT);
	check_refused(ibv_reg_mr(pd, &path, sizeof(path), 0), ENOENT);
	check_refused(ibv_alloc_mw(pd, IBV_MW_TYPE_1), ENOENT);
	check_refused(ibv_create_ah(pd, &path), ENOENT);
	check_refused(ibv_create_srq(pd, &(struct ibv_srq_init_attr){ .attr = { 1, 1, 0 } }),
		      ENOENT);
}

static void use_wrong_cq(struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
	check_refused(ibv_create_qp(pd, init), ENOENT);
	check_unknown(ibv_resize_cq(init->send_cq, 2));
	check_unknown(ibv_req_notify_cq(init->send_cq, 0));
}

static void use_wrong_srq(struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
	struct ibv_srq_attr attr = {};

	check_refused(ibv_create_qp(pd, init), ENOENT);
	check_unknown(ibv_query_srq(init->srq, &attr));
	check_unknown(ibv_modify_srq(init->srq, &attr, IBV_SRQ_LIMIT));
}

static void use_wrong_qp(struct ibv_qp *qp)
{
	const union ibv_gid group = { .raw = { [10] = 0xff, 0xff, 239, 1, 1, 1 } };
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RESET };
	struct ibv_qp_init_attr init;

	check_unknown(ibv_modify_qp(qp, &attr, IBV_QP_STATE));
	check_unknown(ibv_query_qp(qp, &attr, IBV_QP_STATE, &init));
	check_unknown(ibv_attach_mcast(qp, &group, 0));
	check_unknown(ibv_detach_mcast(qp, &group, 0));
}

SCENARIO(single, wrong_handles_of_queues)
{
	struct ibv_cq *cq = ibv_create_cq(self->context, 1, NULL, NULL, 0);
	struct ibv_srq *srq =
		ibv_create_srq(self->pd, &(struct ibv_srq_init_attr){ .attr = { 1, 1, 0 } });
	struct ibv_qp_init_attr init = { .send_cq = cq,
					 .recv_cq = cq,
					 .srq = srq,
					 .cap = { 1, 1, 1, 1 },
					 .qp_type = IBV_QPT_UD };
	struct ibv_qp *qp = cq && srq ? ibv_create_qp(self->pd, &init) : NULL;

	check(qp);
	WITH_WRONG_HANDLE(self->pd, use_wrong_pd(self, self->pd, &init));
	WITH_WRONG_HANDLE(cq, use_wrong_cq(self->pd, &init));
	WITH_WRONG_HANDLE(srq, use_wrong_srq(self->pd, &init));
	WITH_WRONG_HANDLE(qp, use_wrong_qp(qp));
	DESTROY_AT_SECOND_TRY(qp, ibv_destroy_qp);
	DESTROY_AT_SECOND_TRY(srq, ibv_destroy_srq);
	DESTROY_AT_SECOND_TRY(cq, ibv_destroy_cq);
	check_device_works(self);
}

SCENARIO(single, wrong_handles_in_a_domain)
{
	struct ibv_ah_attr path = path_to(self, endpoint_gid(self));
	struct ibv_pd *pd = ibv_alloc_pd(self->context);
	struct ibv_mr *mr = pd ? ibv_reg_mr(pd, &path, sizeof(path), 0) : NULL;
	struct ibv_mw *mw = mr ? ibv_alloc_mw(pd, IBV_MW_TYPE_2) : NULL;
	struct ibv_ah *ah = mw ? ibv_create_ah(pd, &path) : NULL;
	struct endpoint other = { .gid_index = self->gid_index };

	check(ah);
	WITH_WRONG_HANDLE(
		mr, check_equal(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, self->pd, NULL, 0, 0),
				IBV_REREG_MR_ERR_CMD));
	DESTROY_AT_SECOND_TRY(ah, ibv_destroy_ah);
	DESTROY_AT_SECOND_TRY(mw, ibv_dealloc_mw);
	DESTROY_AT_SECOND_TRY(mr, ibv_dereg_mr);

	endpoint_open_device(&other);
	pd->context = other.context;
	check_unknown(ibv_dealloc_pd(pd));
	pd->context = self->context;
	endpoint_close_device(&other);
	DESTROY_AT_SECOND_TRY(pd, ibv_dealloc_pd);
}

/* What it leaves behind can never be freed. */
static struct {
	struct endpoint endpoint;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
} closed;

SCENARIO(single, objects_of_a_closed_context)
{
	struct ibv_qp_init_attr init = { .cap = { 1, 1, 1, 1 }, .qp_type = IBV_QPT_UD };

	closed.endpoint.gid_index = self->gid_index;
	endpoint_open_device(&closed.endpoint);
	closed.cq = ibv_create_cq(closed.endpoint.context, 1, NULL, NULL, 0);
	init.send_cq = closed.cq;
	init.recv_cq = closed.cq;
	closed.qp = closed.cq ? ibv_create_qp(closed.endpoint.pd, &init) : NULL;
	closed.mr = ibv_reg_mr(closed.endpoint.pd, &init, sizeof(init), 0);
	check(closed.qp && closed.mr);
	check_ok(ibv_close_device(closed.endpoint.context));
	use_wrong_qp(closed.qp);
	check_unknown(ibv_destroy_qp(closed.qp));
	check_unknown(ibv_destroy_cq(closed.cq));
	check_unknown(ibv_dereg_mr(closed.mr));
	check_unknown(ibv_dealloc_pd(closed.endpoint.pd));
	check_device_works(self);
}

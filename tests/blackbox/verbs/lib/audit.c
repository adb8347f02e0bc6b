// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * While STP_LOG is set, prints a line for each refused call and error completion, so that a case
 * can see that the device has explained it. The linker sends the library's functions through here,
 * and those that a program reaches through its context are replaced there. Each refusal must also
 * set errno.
 */
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

/* Every verb takes at most six arguments, all in registers. */
#define PARAMETERS long a, long b, long c, long d, long e, long f
#define ARGUMENTS  a, b, c, d, e, f

static void note_refusal(const char *call)
{
	if (getenv("STP_LOG"))
		fprintf(stderr, "audit: refused %s\n", call);
}

/* ibv_rereg_mr() has negative codes of its own. */
static void check_errno(const char *call, long result)
{
	if (result > 0 ? errno != result : !errno)
		fail("%s returns %ld, and errno is %d", call, result, errno);
}

#define IS_FAILURE_int(result)	  (result)
#define IS_FAILURE_object(result) !(result)
typedef void *object;

#define AUDITED(type, name, wrapper, real)                \
	type wrapper(PARAMETERS)                          \
	{                                                 \
		int before = errno;                       \
		type result;                              \
                                                          \
		errno = 0;                                \
		result = (real)(ARGUMENTS);               \
		if (IS_FAILURE_##type(result)) {          \
			check_errno(#name, (long)result); \
			note_refusal(#name);              \
		} else {                                  \
			errno = before;                   \
		}                                         \
		return result;                            \
	}

/* CMakeLists.txt reads the names from these lines. Only dv-test has the direct verbs. */
#define LINKED(type, name)                                    \
	type __real_##name(PARAMETERS) __attribute__((weak)); \
	type __wrap_##name(PARAMETERS);                       \
	AUDITED(type, name, __wrap_##name, __real_##name)

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
LINKED(object, ibv_alloc_pd)
LINKED(object, ibv_create_ah)
LINKED(object, ibv_create_cq)
LINKED(object, ibv_create_qp)
LINKED(object, ibv_create_srq)
LINKED(object, ibv_reg_dmabuf_mr)
LINKED(object, ibv_reg_mr)
LINKED(object, ibv_reg_mr_iova)
LINKED(object, ibv_reg_mr_iova2)
LINKED(object, stpdv_create_region)
LINKED(int, ibv_attach_mcast)
LINKED(int, ibv_dealloc_pd)
LINKED(int, ibv_dereg_mr)
LINKED(int, ibv_destroy_ah)
LINKED(int, ibv_destroy_cq)
LINKED(int, ibv_destroy_qp)
LINKED(int, ibv_destroy_srq)
LINKED(int, ibv_detach_mcast)
LINKED(int, ibv_modify_qp)
LINKED(int, ibv_modify_srq)
LINKED(int, ibv_query_device)
LINKED(int, ibv_query_qp)
LINKED(int, ibv_query_srq)
LINKED(int, ibv_rereg_mr)
LINKED(int, ibv_resize_cq)
LINKED(int, stpdv_cancel_long)
LINKED(int, stpdv_close_region)
LINKED(int, stpdv_open_region)
LINKED(int, stpdv_post_flush)
LINKED(int, stpdv_post_long_recv)
LINKED(int, stpdv_post_long_send)
LINKED(int, stpdv_post_tag)
LINKED(int, stpdv_query_device)
LINKED(int, stpdv_query_long)
LINKED(int, stpdv_set_placement)
LINKED(int, stpdv_withdraw_tag)
struct ibv_context *__real_ibv_open_device(struct ibv_device *device);
struct ibv_context *__wrap_ibv_open_device(struct ibv_device *device);
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

/* clang-format off */
#define IN_CONTEXT(X) \
	X(object, context.ops., alloc_mw) \
	X(int, context.ops., bind_mw) \
	X(int, context.ops., dealloc_mw) \
	X(int, context.ops., post_recv) \
	X(int, context.ops., post_send) \
	X(int, context.ops., post_srq_recv) \
	X(int, context.ops., req_notify_cq) \
	X(int, , advise_mr) \
	X(object, , alloc_dm) \
	X(object, , alloc_parent_domain) \
	X(object, , alloc_td) \
	X(object, , create_cq_ex) \
	X(object, , create_srq_ex) \
	X(int, , dealloc_td) \
	X(object, , ibv_create_flow) \
	X(object, , open_xrcd) \
	X(int, , query_port)
/* clang-format on */

#define DEFINE(type, place, name)               \
	static type (*real_##name)(PARAMETERS); \
	static AUDITED(type, name, audited_##name, real_##name)
/* Threads open contexts at once, but after the first there is nothing new to store. */
#define REPLACE(holder, name)                             \
	if ((void *)real_##name != (void *)(holder name)) \
		real_##name = (void *)(holder name);      \
	holder name = (void *)audited_##name;
#define REPLACE_IN_CONTEXT(type, place, name) REPLACE(verbs->place, name)

IN_CONTEXT(DEFINE)
DEFINE(int, , wr_complete)

static struct ibv_qp *(*real_create_qp_ex)(struct ibv_context *, struct ibv_qp_init_attr_ex *);
static int (*real_poll_cq)(struct ibv_cq *, int, struct ibv_wc *);

static struct ibv_qp *audited_create_qp_ex(struct ibv_context *context,
					   struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_qp *qp = real_create_qp_ex(context, attr);
	struct ibv_qp_ex *extended = qp ? ibv_qp_to_qp_ex(qp) : NULL;

	if (!qp)
		note_refusal("create_qp_ex");
	if (extended) {
		REPLACE(extended->, wr_complete)
	}
	return qp;
}

static int audited_poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *wc)
{
	int found = real_poll_cq(cq, count, wc);

	for (int i = 0; i < found; i++)
		if (wc[i].status)
			fprintf(stderr, "audit: completed 0x%x %d\n", wc[i].qp_num, wc[i].status);
	return found;
}

struct ibv_context *__wrap_ibv_open_device(struct ibv_device *device)
{
	struct ibv_context *context = __real_ibv_open_device(device);
	struct verbs_context *verbs = context ? verbs_get_ctx(context) : NULL;

	if (!context)
		note_refusal("ibv_open_device");
	if (!verbs || !getenv("STP_LOG"))
		return context;
	IN_CONTEXT(REPLACE_IN_CONTEXT)
	REPLACE(verbs->, create_qp_ex)
	REPLACE(verbs->context.ops., poll_cq)
	return context;
}

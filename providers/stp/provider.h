/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The provider's objects. Each queue has a lock for the program's threads, which is taken before
 * any lock of the device's.
 */
#ifndef STP_PROVIDER_H
#define STP_PROVIDER_H

#include <errno.h>

#include "explain.h"
#include "libstp/engine/base/list.h"
#include "libstp/engine/abi/lease.h"
#include "libstp/device.h"
#include "libstp/os/fds.h"
#include "lock.h"
#include "rdma_core.h"

#define STP_PORT 1

struct stp_verbs_context {
	struct ibv_context ibv;
	struct stp_device *device; /* NULL once it is closed */
	u32 users;		   /* its PDs and CQs, on which all other objects depend */
	u32 num_ahs;
	u32 last_handle;
	struct stp_file_id command_file, async_file;

	/* For persistent regions: see mapped.h. */
	pthread_mutex_t mappers_lock;
	pthread_mutex_t keys_lock;
	struct stp_list mappers;
	struct stp_list regions;
	struct stp_verbs_mr *keys[1024];
};

/*
 * The context and handle that an object's public struct was given. The kernel finds an object by
 * those two, so a verb that is passed others must not act on it.
 */
struct stp_identity {
	struct ibv_context *context;
	u32 handle;
};

struct stp_verbs_td {
	struct ibv_td ibv;
	u32 users;
};

/* A parent domain shares the handle of the PD that it stands for. */
struct stp_verbs_pd {
	struct ibv_pd ibv;
	struct stp_identity identity;
	stp_handle handle;
	u32 users; /* that the device does not know of */
	struct stp_verbs_pd *real;
	struct stp_verbs_td *td;
};

struct stp_verbs_mr {
	struct ibv_mr ibv;
	char library_private[STP_MR_PRIVATE_BYTES];
	struct stp_identity identity;
	struct stp_region region;
	struct stp_verbs_context *context;
	stp_handle pd_handle;
	struct stp_verbs_mr *next, **link; /* in the context's table of keys */
};

struct stp_verbs_mw {
	struct ibv_mw ibv;
	struct stp_identity identity;
};

struct stp_verbs_ah {
	struct ibv_ah ibv;
	struct stp_identity identity;
	struct stp_address address;
};

struct stp_verbs_cq {
	union {
		struct ibv_cq ibv;
		struct ibv_cq_ex ex;
	};
	struct stp_lock lock;
	struct stp_ring ring;
	stp_handle handle;
	struct stp_cqe current; /* between ibv_start_poll() and ibv_end_poll() */
	struct stp_verbs_pd *parent_domain;
	struct stp_identity identity;
};

/* As on a card, a request's place is free again only once its completion has been polled. */
struct stp_verbs_rq {
	struct stp_lock lock;
	struct stp_ring ring;
	u32 depth;
	u32 max_sge;
	u32 polled;
};

struct stp_verbs_srq {
	struct ibv_srq ibv;
	struct stp_verbs_rq rq;
	stp_handle handle;
	struct stp_identity identity;
};

struct stp_verbs_sq {
	struct stp_lock lock;
	struct stp_ring ring;
	u32 retired; /* the position past the latest request whose completion was polled */
	u32 opcodes;
	u32 drafts;	 /* written but not yet published */
	int draft_error; /* between ibv_wr_start() and ibv_wr_complete() */
};

struct stp_verbs_qp {
	union {
		struct ibv_qp ibv;
		struct ibv_qp_ex ex;
	};
	char library_private[STP_QP_PRIVATE_BYTES];
	struct stp_verbs_sq sq;
	struct stp_mappings *mappings; /* NULL until it maps a persistent region */
	struct stp_verbs_rq own_rq;
	struct stp_verbs_rq *rq;
	struct stp_device *device;
	stp_handle handle;
	struct stp_qp_caps caps;
	u8 state; /* as the program last set it */
	bool signal_all;
	bool opening_lock; /* a mutex would make every idle QP 40 bytes larger */
	struct stp_identity identity;
	struct ibv_ah_attr ah_attr;
	/* One for each mapping, from the first on. The kernel may write to these until the QP is
	 * destroyed. */
	struct stp_lease *leases;
};

/* Each of ours begins with the public struct. */
#define to_stp(type, pointer) ((struct stp_verbs_##type *)(pointer))

static inline struct stp_device *device_of(struct ibv_context *context)
{
	return to_stp(context, context)->device;
}

/* Gives a device command's result as a positive errno. */
#define COMMAND(context, name, ...) \
	(-device_of(context)->ops->name(device_of(context), __VA_ARGS__))

/* For an object with no key or number that could serve. */
static inline u32 stp_new_handle(struct ibv_context *context)
{
	return __atomic_add_fetch(&to_stp(context, context)->last_handle, 1, __ATOMIC_RELAXED);
}

#define stp_identify(ours, its_context, its_handle) \
	((ours)->ibv.handle = (its_handle),         \
	 (ours)->identity = (struct stp_identity){ its_context, (ours)->ibv.handle })

static inline int stp_check_identity(const char *call, const char *type, struct stp_identity shown,
				     struct stp_identity own)
{
	if (unlikely(!device_of(own.context)))
		return REFUSAL(ENOENT, call, "the context of its struct ibv_%s has been closed",
			       type);
	if (likely(shown.context == own.context && shown.handle == own.handle))
		return 0;
	return REFUSAL(ENOENT, call,
		       "the handle or context in its struct ibv_%s has been overwritten", type);
}

/* Gives zero or ENOENT. */
#define CHECK_HANDLE(call, type, object)                                                 \
	stp_check_identity(call, #type,                                                  \
			   (struct stp_identity){ (object)->context, (object)->handle }, \
			   to_stp(type, object)->identity)

/* For constructors: frees `object`, sets errno and returns NULL. */
void *stp_refuse(void *object, int error);

static inline void stp_hold(u32 *users)
{
	__atomic_fetch_add(users, 1, __ATOMIC_RELAXED);
}

static inline void stp_release(u32 *users)
{
	__atomic_fetch_sub(users, 1, __ATOMIC_RELEASE);
}

/* The device counts a PD's objects, but knows nothing of parent domains. */
static inline void stp_pd_hold(struct ibv_pd *pd)
{
	stp_hold(&to_stp(pd, pd)->users);
}

static inline void stp_pd_release(struct ibv_pd *pd)
{
	stp_release(&to_stp(pd, pd)->users);
}

/* For posting: names the refused request, and gives `error`. */
#define stp_blame(bad, wr, error) ((bad) ? (*(bad) = (wr), (error)) : (error))

static inline void stp_copy_sges(struct stp_sge *to, const struct ibv_sge *from, size_t count)
{
	/* The program has just stored these, one by one: see stp_cqe_fill(). */
	for (size_t i = 0; i < count; i++)
		to[i] = (struct stp_sge){ stp_read_once(&from[i].addr),
					  stp_read_once(&from[i].length),
					  stp_read_once(&from[i].lkey) };
}

/* Waits until the program has acknowledged `count` events. */
void stp_await_acks(pthread_mutex_t *mutex, pthread_cond_t *cond, const uint32_t *acknowledged,
		    u32 count);

/* device.c */
int stp_query_device_ex(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
			struct ibv_device_attr_ex *attr, size_t size);
int stp_query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr);
int stp_query_port_speed(struct ibv_context *context, uint32_t port, uint64_t *speed);
int stp_query_rt_values(struct ibv_context *context, struct ibv_values_ex *values);

/* domains.c */
struct ibv_pd *stp_alloc_pd(struct ibv_context *context);
struct ibv_pd *stp_alloc_parent_domain(struct ibv_context *context,
				       struct ibv_parent_domain_init_attr *attr);
int stp_dealloc_pd(struct ibv_pd *pd);
struct ibv_td *stp_alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr);
int stp_dealloc_td(struct ibv_td *td);

/* memory.c */
struct ibv_mr *stp_reg_mr(struct ibv_pd *pd, void *address, size_t length, uint64_t iova,
			  int access);
int stp_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *address, size_t length,
		 int access);
int stp_dereg_mr(struct ibv_mr *mr);
int stp_advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags,
		  struct ibv_sge *list, uint32_t count);
struct ibv_mw *stp_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type);
int stp_dealloc_mw(struct ibv_mw *mw);

/* address.c */
int stp_address_from_attr(const char *call, struct ibv_pd *pd, const struct ibv_ah_attr *attr,
			  struct stp_address *address);
struct ibv_ah *stp_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr);
int stp_destroy_ah(struct ibv_ah *ah);
int stp_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);
int stp_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);

/* cq.c */
struct ibv_cq *stp_create_cq(struct ibv_context *context, int entries,
			     struct ibv_comp_channel *channel, int vector);
struct ibv_cq_ex *stp_create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr);
int stp_resize_cq(struct ibv_cq *cq, int entries);
int stp_destroy_cq(struct ibv_cq *cq);
int stp_req_notify_cq(struct ibv_cq *cq, int solicited_only);

/* poll.c */
int stp_poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *wc);
void stp_cq_set_readers(struct ibv_cq_ex *cq);
/* Voids the completions of a QP that the device has reset or destroyed. */
void stp_cq_forget_qp(struct stp_verbs_cq *cq, struct stp_verbs_qp *qp);

/* srq.c */
struct ibv_srq *stp_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr);
struct ibv_srq *stp_create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr);
int stp_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask);
int stp_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr);
int stp_destroy_srq(struct ibv_srq *srq);

/* qp.c */
struct ibv_qp *stp_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr);
struct ibv_qp *stp_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr);
int stp_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask);
int stp_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		 struct ibv_qp_init_attr *init);
int stp_destroy_qp(struct ibv_qp *qp);

/* receive.c */
void stp_rq_attach(struct stp_verbs_rq *rq, struct stp_ring_map ring, u32 depth, u32 max_sge);
int stp_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
int stp_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);

/* send.c */
int stp_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
int stp_bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind);

/* dv_regions.c */
void stp_regions_close_all(struct stp_verbs_context *context);

/* lacking.c. Each gives NULL, whatever its arguments. */
#define STP_LACKING_VERBS(X)                  \
	X(alloc_dm, "memory of its own")      \
	X(alloc_null_mr, "null regions")      \
	X(create_counters, "counter objects") \
	X(create_flow, "flow steering")       \
	X(create_wq, "work queues")           \
	X(open_xrcd, "XRC")                   \
	X(reg_dmabuf_mr, "dma-buf regions")
#define STP_DECLARE_LACKING(name, feature) void *stp_##name(void);
STP_LACKING_VERBS(STP_DECLARE_LACKING)

/* builders.c */
void stp_qp_set_builders(struct ibv_qp_ex *qp);

#endif

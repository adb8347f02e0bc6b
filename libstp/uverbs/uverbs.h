/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The device's commands for an engine in the kernel, through the public ABI of uverbs. */
#ifndef STP_UVERBS_UVERBS_H
#define STP_UVERBS_UVERBS_H

#include <errno.h>
#include <pthread.h>
#include <rdma/ib_user_verbs.h>

#include "libstp/engine/abi/kernel_abi.h"
#include "libstp/engine/base/list.h"
#include "libstp/device.h"

#define STP_UVERBS_PORT 1

struct stp_uverbs {
	struct stp_device device;
	int fd;
	u64 node_guid;
	pthread_mutex_t lock; /* for these two */
	struct stp_list objects;
	void *keys; /* a search tree that gives the handle for a key */
};

/* What a stp_handle points to. */
struct stp_uverbs_object {
	struct stp_list node;
	u32 handle;
	u32 destroy_command;
	struct stp_ring_map rings[2];
};

struct stp_bytes {
	void *start;
	size_t size;
};

#define STP_BYTES(object) ((struct stp_bytes){ &(object), sizeof(object) })

/* A command of the write() ABI, with what it takes and gives, and what our driver adds to each. */
struct stp_call {
	u32 command;
	struct stp_bytes in, out, driver_in, driver_out;
};

static inline struct stp_uverbs *stp_uverbs_of(struct stp_device *device)
{
	return stp_container_of(device, struct stp_uverbs, device);
}

static inline struct stp_uverbs_object *stp_uverbs_object(stp_handle object)
{
	return (struct stp_uverbs_object *)object;
}

static inline u32 stp_uverbs_handle(stp_handle object)
{
	return stp_uverbs_object(object)->handle;
}

/*
 * call.c. It goes by ioctl(), which unlike write() still works after a change of credentials, and
 * does nothing to another file that has taken the descriptor's number.
 */
int stp_uverbs_call(struct stp_device *device, const struct stp_call *call);

int stp_uverbs_direct(struct stp_device *device, enum stp_direct_command command, stp_handle object,
		      void *arguments);

/* Also opens the device's `async_fd`. */
int stp_uverbs_get_context(struct stp_device *device);

int stp_uverbs_watch(struct stp_device *device, u32 region_handle);

#define STP_CALL(device, name, ...) \
	stp_uverbs_call(device, &(struct stp_call){ IB_USER_VERBS_CMD_##name, __VA_ARGS__ })

/* The objects of a device that has been removed are gone already. */
static inline int stp_unless_removed(int error)
{
	return error == -EIO ? 0 : error;
}

/* queues.c */
int stp_uverbs_create_pd(struct stp_device *device, struct stp_created *created);
int stp_uverbs_create_cq(struct stp_device *device, const struct stp_cq_request *request,
			 struct stp_created *created);
int stp_uverbs_create_srq(struct stp_device *device, const struct stp_srq_request *request,
			  struct stp_created *created);
int stp_uverbs_create_qp(struct stp_device *device, const struct stp_qp_request *request,
			 struct stp_created *created);
int stp_uverbs_destroy(struct stp_device *device, stp_handle object,
		       struct stp_event_counts *counts);
int stp_uverbs_resize_cq(struct stp_device *device, stp_handle cq, u32 entries,
			 struct stp_ring_map *ring);
void stp_uverbs_forget_objects(struct stp_uverbs *uverbs);

/* keys.c */
int stp_uverbs_register_region(struct stp_device *device, stp_handle pd,
			       const struct stp_region *region, u32 *key);
int stp_uverbs_deregister_region(struct stp_device *device, u32 key);
int stp_uverbs_check_whole(struct stp_device *device, u32 key);
int stp_uverbs_create_window(struct stp_device *device, stp_handle pd, u32 type, u32 *key);
int stp_uverbs_destroy_window(struct stp_device *device, u32 key);

/* qp.c */
int stp_uverbs_check_address(struct stp_device *device, stp_handle pd,
			     const struct stp_address *address);
int stp_uverbs_modify_qp(struct stp_device *device, stp_handle qp, const struct stp_qp_attr *attr,
			 u32 mask);
int stp_uverbs_query_qp(struct stp_device *device, stp_handle qp, struct stp_qp_attr *attr);
int stp_uverbs_attach(struct stp_device *device, stp_handle qp, const struct stp_gid *group);
int stp_uverbs_detach(struct stp_device *device, stp_handle qp, const struct stp_gid *group);
int stp_uverbs_doorbell(struct stp_device *device, stp_handle qp);

#endif

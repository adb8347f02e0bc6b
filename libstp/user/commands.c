// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The device's commands, for an engine in this process: each is a call under the context's lock. */
#include "arrivals.h"
#include "libstp/user/extensions/direct.h"
#include "groups.h"
#include "listing.h"
#include "libstp/engine/transport/multicast.h"
#include "libstp/engine/verbs/windows.h"
#include "libstp/os/clock.h"
#include "libstp/user/memory/populate.h"
#include "objects.h"
#include "rings.h"
#include "libstp/user/memory/regions.h"
#include "libstp/engine/transport/qp_life.h"

/* Returns the value of `call`, in which `context` is the device's, locked. */
#define RETURN_LOCKED(device, call)                                   \
	do {                                                          \
		struct stp_context *context = stp_context_of(device); \
                                                                      \
		STP_RETURN_LOCKED(context, call);                     \
	} while (0)

static void close_device(struct stp_device *device)
{
	struct stp_context *context = stp_context_of(device);

	if (!stp_progress_enter(context))
		return;
	stp_objects_clear(context);
	stp_regions_refund_all(context);
	stp_progress_leave(context);
	stp_context_close(context);
}

/* sysfs may already show what a notice that is on its way will tell. */
static struct stp_context *with_fresh_port(struct stp_context *context)
{
	stp_context_follow_port(context);
	return context;
}

static int describe(const struct stp_context *context, struct stp_device_info *info)
{
	const u64 *counters = context->counters->value;

	*info = (struct stp_device_info){
		.node_guid = context->port.node_guid,
		.active_mtu = stp_roce_mtu(context->port.link_mtu),
		.num_gids = STP_GID_TABLE_SIZE,
		.bad_pkeys = stp_min(counters[STP_CTR_RX_BAD_PKEY], UINT16_MAX),
		.bad_qkeys = stp_min(counters[STP_CTR_RX_BAD_QKEY], UINT16_MAX),
		.port_is_active = context->port.active,
		.strict = context->engine.config.strict,
		.pages_on_demand = true,
	};
	return context->is_dead ? -EIO : 0;
}

static int query(struct stp_device *device, struct stp_device_info *info)
{
	RETURN_LOCKED(device, describe(with_fresh_port(context), info));
}

static int check_address(struct stp_device *device, stp_handle pd,
			 const struct stp_address *address)
{
	(void)pd;
	RETURN_LOCKED(device, stp_context_check_address(with_fresh_port(context), address));
}

static u64 read_clock(struct stp_device *device)
{
	return stp_host_timestamp(&stp_context_of(device)->engine);
}

static int create_pd(struct stp_device *device, struct stp_created *created)
{
	RETURN_LOCKED(device, stp_object_create(context, STP_OBJECT_PD, NULL, created));
}

static int create_cq(struct stp_device *device, const struct stp_cq_request *request,
		     struct stp_created *created)
{
	RETURN_LOCKED(device, stp_object_create(context, STP_OBJECT_CQ, request, created));
}

static int create_srq(struct stp_device *device, const struct stp_srq_request *request,
		      struct stp_created *created)
{
	RETURN_LOCKED(device, stp_object_create(context, STP_OBJECT_SRQ, request, created));
}

static int create_qp(struct stp_device *device, const struct stp_qp_request *request,
		     struct stp_created *created)
{
	RETURN_LOCKED(device, stp_object_create(context, STP_OBJECT_QP, request, created));
}

static int destroy(struct stp_device *device, stp_handle object, struct stp_event_counts *counts)
{
	RETURN_LOCKED(device, stp_object_destroy(context, stp_object_of(object), counts));
}

static int add_region(struct stp_context *context, const struct stp_object *pd,
		      const struct stp_region *region, u32 *key)
{
	int error = stp_regions_register(context, pd->pd, region, key);

	if (!error)
		stp_listing_set_region(context, *key, pd);
	return error;
}

static int register_region(struct stp_device *device, stp_handle handle,
			   const struct stp_region *region, u32 *key)
{
	const u32 writes =
		STP_ACCESS_LOCAL_WRITE | STP_ACCESS_REMOTE_WRITE | STP_ACCESS_REMOTE_ATOMIC;
	int error = 0;

	if (!(region->access & STP_ACCESS_ON_DEMAND))
		error = stp_memory_populate(region->address, region->length,
					    region->access & writes);
	if (error)
		return error;
	RETURN_LOCKED(device, add_region(context, stp_object_of(handle), region, key));
}

static int remove_region(struct stp_context *context, u32 key)
{
	int error = stp_regions_deregister(context, key);

	if (!error)
		stp_listing_set_region(context, key, NULL);
	return error;
}

static int deregister_region(struct stp_device *device, u32 key)
{
	RETURN_LOCKED(device, remove_region(context, key));
}

static int check_whole(struct stp_device *device, u32 key)
{
	RETURN_LOCKED(device, stp_regions_check_whole(context, key));
}

static int translate(const struct stp_pd *pd, const struct stp_sge *sge, bool for_writing,
		     u64 *address)
{
	const struct stp_key *entry = stp_key_find(&pd->engine->keys, sge->key);

	if (!entry || entry->kind != STP_KEY_REGION)
		return -ENOENT;
	if (entry->pd != pd || (for_writing && !(entry->region.access & STP_ACCESS_LOCAL_WRITE)))
		return -EPERM;
	if (!(entry->region.access & STP_ACCESS_ON_DEMAND))
		return -EINVAL;
	return stp_region_locate(&entry->region, sge->address, sge->length, address) ? 0 : -EFAULT;
}

static int find_address(struct stp_device *device, stp_handle pd, const struct stp_sge *sge,
			bool for_writing, u64 *address)
{
	RETURN_LOCKED(device, translate(stp_object_of(pd)->pd, sge, for_writing, address));
}

static int prefetch(struct stp_device *device, stp_handle pd, const struct stp_sge *sge,
		    enum stp_advice advice)
{
	u64 address = 0;
	int error = find_address(device, pd, sge, advice == STP_ADVICE_WRITE, &address);

	if (error || advice == STP_ADVICE_NO_FAULT)
		return error;
	return stp_memory_populate(address, sge->length, advice == STP_ADVICE_WRITE);
}

static int create_window(struct stp_device *device, stp_handle pd, u32 type, u32 *key)
{
	RETURN_LOCKED(device, stp_window_create(stp_object_of(pd)->pd, type, key));
}

static int destroy_window(struct stp_device *device, u32 key)
{
	RETURN_LOCKED(device, stp_window_destroy(&context->engine, key));
}

static int resize(struct stp_context *context, const struct stp_object *object, u32 entries,
		  struct stp_ring_map *ring)
{
	int error;

	stp_rings_await_early(context);
	error = stp_cq_resize(object->cq, entries);
	*ring = stp_ring_map(&object->cq->ring);
	stp_listing_update(context, object);
	return error;
}

static int resize_cq(struct stp_device *device, stp_handle cq, u32 entries,
		     struct stp_ring_map *ring)
{
	RETURN_LOCKED(device, resize(context, stp_object_of(cq), entries, ring));
}

static int arm_cq(struct stp_device *device, stp_handle cq, bool solicited_only)
{
	return stp_progress_arm(stp_context_of(device), stp_object_of(cq)->cq, solicited_only);
}

static int arm_srq(struct stp_device *device, stp_handle srq, u32 limit)
{
	RETURN_LOCKED(device, stp_srq_arm(stp_object_of(srq)->srq, limit));
}

static int query_srq(struct stp_device *device, stp_handle srq, u32 *limit)
{
	RETURN_LOCKED(device, (*limit = stp_object_of(srq)->srq->limit, 0));
}

static int modify(struct stp_context *context, struct stp_qp *qp, const struct stp_qp_attr *attr,
		  u32 mask)
{
	bool winds_down = mask == STP_ATTR_STATE && (attr->state == STP_QP_ERR || !attr->state);

	if (mask & STP_ATTR_STATE && (attr->state == STP_QP_ERR || attr->state == STP_QP_RESET))
		stp_take_arrivals(context, qp);
	return context->is_dead && !winds_down ? -EIO : stp_qp_modify(qp, attr, mask);
}

static int modify_and_list(struct stp_context *context, const struct stp_object *object,
			   const struct stp_qp_attr *attr, u32 mask)
{
	u64 started = context->engine.now;
	int error = modify(with_fresh_port(context), object->qp, attr, mask);

	while (error == -EINPROGRESS) {
		error = stp_rings_make_missing(context, started);
		if (!error)
			error = modify(with_fresh_port(context), object->qp, attr, mask);
	}
	stp_listing_update(context, object);
	return error;
}

static int modify_qp(struct stp_device *device, stp_handle qp, const struct stp_qp_attr *attr,
		     u32 mask)
{
	RETURN_LOCKED(device, modify_and_list(context, stp_object_of(qp), attr, mask));
}

static int query_qp(struct stp_device *device, stp_handle qp, struct stp_qp_attr *attr)
{
	RETURN_LOCKED(device, (stp_qp_query(stp_object_of(qp)->qp, attr), 0));
}

static int attach(struct stp_device *device, stp_handle qp, const struct stp_gid *group)
{
	RETURN_LOCKED(device, stp_groups_attach(context, stp_object_of(qp)->qp, group));
}

static int leave_group(struct stp_context *context, struct stp_qp *qp, const struct stp_gid *group)
{
	int error = stp_multicast_detach(qp, group);

	stp_groups_prune(context);
	return error;
}

static int detach(struct stp_device *device, stp_handle qp, const struct stp_gid *group)
{
	RETURN_LOCKED(device, leave_group(context, stp_object_of(qp)->qp, group));
}

static int doorbell(struct stp_device *device, stp_handle qp)
{
	return stp_progress_post(stp_context_of(device), stp_object_of(qp)->qp);
}

static void poll_device(struct stp_device *device)
{
	stp_progress_poll(stp_context_of(device));
}

static void event_read(struct stp_device *device, int fd)
{
	struct stp_context *context = stp_context_of(device);

	if (fd != device->async_fd) {
		__atomic_fetch_add(&context->events.num_read, 1, __ATOMIC_RELAXED);
		stp_write_once(&context->progress.waiter.woken_at, stp_now());
	}
	if (!stp_read_once(&context->events.has_full_file) || device->is_inherited)
		return;
	stp_progress_lock(context);
	stp_events_note_read(context, fd);
	pthread_mutex_unlock(&context->lock);
}

const struct stp_device_ops stp_user_ops = {
	.close = close_device,
	.query = query,
	.check_address = check_address,
	.read_clock = read_clock,
	.create_pd = create_pd,
	.create_cq = create_cq,
	.create_srq = create_srq,
	.create_qp = create_qp,
	.destroy = destroy,
	.register_region = register_region,
	.deregister_region = deregister_region,
	.check_whole = check_whole,
	.prefetch = prefetch,
	.create_window = create_window,
	.destroy_window = destroy_window,
	.resize_cq = resize_cq,
	.arm_cq = arm_cq,
	.arm_srq = arm_srq,
	.query_srq = query_srq,
	.modify_qp = modify_qp,
	.query_qp = query_qp,
	.attach = attach,
	.detach = detach,
	.direct = stp_user_direct,
	.doorbell = doorbell,
	.poll = poll_device,
	.event_read = event_read,
};

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Creating and destroying PDs and queues, and mapping the queues' rings. */
#include <stdlib.h>
#include <sys/mman.h>

#include "uverbs.h"

static size_t size_of(const struct stp_ring_map *ring)
{
	return stp_ring_bytes(ring->slots, ring->stride);
}

/* With `place` other than NULL, the ring replaces a reservation there. */
static int map_ring(struct stp_device *device, const struct stp_ring_offer *offer, void *place,
		    struct stp_ring_map *ring)
{
	struct stp_ring_map map = { NULL, offer->slots, offer->stride };

	if (!offer->slots)
		return 0;
	map.memory = mmap(place, size_of(&map), PROT_READ | PROT_WRITE,
			  MAP_SHARED | (place ? MAP_FIXED : 0), stp_uverbs_of(device)->fd,
			  (off_t)offer->offset);
	if (map.memory == MAP_FAILED)
		return -errno;
	*ring = map;
	return 0;
}

static void forget(struct stp_uverbs *uverbs, struct stp_uverbs_object *object)
{
	for (size_t i = 0; i < STP_ARRAY_SIZE(object->rings); i++)
		if (object->rings[i].memory)
			munmap(object->rings[i].memory, size_of(&object->rings[i]));
	pthread_mutex_lock(&uverbs->lock);
	stp_list_remove(&object->node);
	pthread_mutex_unlock(&uverbs->lock);
	free(object);
}

void stp_uverbs_forget_objects(struct stp_uverbs *uverbs)
{
	struct stp_uverbs_object *object, *next;

	stp_list_for_each_safe(object, next, &uverbs->objects, node)
		forget(uverbs, object);
}

/* But for a PD's, the commands have one layout. Their answers differ only for a CQ. */
static int destroy_in_kernel(struct stp_device *device, const struct stp_uverbs_object *object,
			     struct stp_event_counts *counts)
{
	struct ib_uverbs_dealloc_pd pd = { object->handle };
	struct ib_uverbs_destroy_cq in = { .cq_handle = object->handle };
	struct stp_call call = { object->destroy_command, .in = STP_BYTES(in),
				 .out = STP_BYTES(counts->async) };

	if (call.command == IB_USER_VERBS_CMD_DEALLOC_PD)
		return STP_CALL(device, DEALLOC_PD, .in = STP_BYTES(pd));
	if (call.command == IB_USER_VERBS_CMD_DESTROY_CQ)
		call.out = STP_BYTES(*counts);
	return stp_uverbs_call(device, &call);
}

int stp_uverbs_destroy(struct stp_device *device, stp_handle object,
		       struct stp_event_counts *counts)
{
	struct stp_event_counts reported = {};
	int error =
		stp_unless_removed(destroy_in_kernel(device, stp_uverbs_object(object), &reported));

	if (error)
		return error;
	if (counts)
		*counts = reported;
	forget(stp_uverbs_of(device), stp_uverbs_object(object));
	return 0;
}

/* Every answer to a creation begins with the handle. */
static int create(struct stp_device *device, struct stp_call call, u32 destroy_command,
		  struct stp_created *created)
{
	struct stp_uverbs_object *object = calloc(1, sizeof(*object));
	struct stp_uverbs *uverbs = stp_uverbs_of(device);
	struct stp_rings_response rings = {};
	int error;

	call.driver_out = STP_BYTES(rings);
	error = object ? stp_uverbs_call(device, &call) : -ENOMEM;
	if (error) {
		free(object);
		return error;
	}
	object->handle = *(const u32 *)call.out.start;
	object->destroy_command = destroy_command;
	pthread_mutex_lock(&uverbs->lock);
	stp_list_append(&uverbs->objects, &object->node);
	pthread_mutex_unlock(&uverbs->lock);
	error = map_ring(device, &rings.ring, NULL, &object->rings[0]);
	if (!error)
		error = map_ring(device, &rings.receive_ring, NULL, &object->rings[1]);
	*created =
		(struct stp_created){ (stp_handle)object, object->rings[0], object->rings[1], 0 };
	if (error)
		stp_uverbs_destroy(device, created->handle, NULL);
	return error;
}

int stp_uverbs_create_pd(struct stp_device *device, struct stp_created *created)
{
	struct ib_uverbs_alloc_pd in = {};
	struct ib_uverbs_alloc_pd_resp out = {};
	struct stp_call call = { IB_USER_VERBS_CMD_ALLOC_PD, .in = STP_BYTES(in),
				 .out = STP_BYTES(out) };

	return create(device, call, IB_USER_VERBS_CMD_DEALLOC_PD, created);
}

int stp_uverbs_create_cq(struct stp_device *device, const struct stp_cq_request *request,
			 struct stp_created *created)
{
	struct ib_uverbs_create_cq in = { .user_handle = request->element,
					  .cqe = request->entries,
					  .comp_channel = request->channel };
	struct stp_create_cq_command ours = { .flags = request->flags };
	struct ib_uverbs_create_cq_resp out = {};
	struct stp_call call = { IB_USER_VERBS_CMD_CREATE_CQ, .in = STP_BYTES(in),
				 .out = STP_BYTES(out), .driver_in = STP_BYTES(ours) };

	return create(device, call, IB_USER_VERBS_CMD_DESTROY_CQ, created);
}

int stp_uverbs_create_srq(struct stp_device *device, const struct stp_srq_request *request,
			  struct stp_created *created)
{
	struct ib_uverbs_create_srq in = { .user_handle = request->element,
					   .pd_handle = stp_uverbs_handle(request->pd),
					   .max_wr = request->depth,
					   .max_sge = request->max_sge };
	struct ib_uverbs_create_srq_resp out = {};
	struct stp_call call = { IB_USER_VERBS_CMD_CREATE_SRQ, .in = STP_BYTES(in),
				 .out = STP_BYTES(out) };

	return create(device, call, IB_USER_VERBS_CMD_DESTROY_SRQ, created);
}

int stp_uverbs_create_qp(struct stp_device *device, const struct stp_qp_request *request,
			 struct stp_created *created)
{
	struct ib_uverbs_create_qp in = {
		.user_handle = request->element,
		.pd_handle = stp_uverbs_handle(request->pd),
		.send_cq_handle = stp_uverbs_handle(request->send_cq),
		.recv_cq_handle = stp_uverbs_handle(request->recv_cq),
		.srq_handle = request->srq ? stp_uverbs_handle(request->srq) : 0,
		.max_send_wr = request->caps.max_send_wr,
		.max_recv_wr = request->caps.max_recv_wr,
		.max_send_sge = request->caps.max_send_sge,
		.max_recv_sge = request->caps.max_recv_sge,
		.max_inline_data = request->caps.max_inline,
		.sq_sig_all = request->signal_all,
		.qp_type = request->type,
		.is_srq = request->srq != 0,
	};
	struct stp_create_qp_command ours = { .tag = request->element };
	struct ib_uverbs_create_qp_resp out = {};
	struct stp_call call = { IB_USER_VERBS_CMD_CREATE_QP, .in = STP_BYTES(in),
				 .out = STP_BYTES(out), .driver_in = STP_BYTES(ours) };
	int error = create(device, call, IB_USER_VERBS_CMD_DESTROY_QP, created);

	created->qpn = out.qpn;
	return error;
}

/* There is no way back from the command, so the new ring's place is reserved first. */
int stp_uverbs_resize_cq(struct stp_device *device, stp_handle cq, u32 entries,
			 struct stp_ring_map *ring)
{
	struct stp_ring_map *current = &stp_uverbs_object(cq)->rings[0];
	struct ib_uverbs_resize_cq in = { .cq_handle = stp_uverbs_handle(cq), .cqe = entries };
	struct ib_uverbs_resize_cq_resp out;
	struct stp_rings_response rings = {};
	size_t size;
	void *place;
	int error;

	if (entries > STP_MAX_CQE)
		return -EINVAL;
	size = stp_ring_bytes(stp_round_up_pow2(entries), current->stride);
	place = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (place == MAP_FAILED)
		return -errno;
	error = STP_CALL(device, RESIZE_CQ, .in = STP_BYTES(in), .out = STP_BYTES(out),
			 .driver_out = STP_BYTES(rings));
	if (!error)
		error = map_ring(device, &rings.ring, place, ring);
	if (error) {
		munmap(place, size);
		return error;
	}
	munmap(current->memory, size_of(current));
	*current = *ring;
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "objects.h"

#include <stdlib.h>

#include "arrivals.h"
#include "groups.h"
#include "listing.h"
#include "libstp/engine/transport/multicast.h"
#include "libstp/engine/transport/qp_life.h"

static u32 first_with_room(const struct stp_context *context)
{
	u32 index = 0;

	while (index < context->num_blocks && context->block_users[index] == STP_QPN_BLOCK_SIZE)
		index++;
	return index;
}

/* Another thread may have added one while this one waited for its turn to call. */
static void add_block(struct stp_context *context)
{
	struct stp_request request = { .type = STP_REQUEST_BLOCK };
	struct stp_reply reply;

	stp_daemon_lock_calls(context);
	if (first_with_room(context) == context->num_blocks &&
	    context->num_blocks < STP_MAX_BLOCKS_PER_CONTEXT &&
	    !stp_context_call(context, &request, NULL, &reply, NULL))
		context->blocks[context->num_blocks++] = reply.block;
	pthread_mutex_unlock(&context->daemon.calls);
}

/* Numbers are dealt in a circle, so that a late packet seldom finds its QP's successor. */
static int choose_qpn(struct stp_context *context, u32 *qpn)
{
	u32 index;

	if (first_with_room(context) == context->num_blocks)
		add_block(context);
	index = first_with_room(context);
	if (index == context->num_blocks)
		return -ENOMEM;
	do
		*qpn = context->blocks[index] << STP_QPN_BLOCK_SHIFT |
		       context->next_qpn++ % STP_QPN_BLOCK_SIZE;
	while (stp_engine_find_qp(&context->engine, *qpn));
	return 0;
}

static u32 block_of(const struct stp_context *context, u32 qpn)
{
	u32 index = 0;

	while (context->blocks[index] != qpn >> STP_QPN_BLOCK_SHIFT)
		index++;
	return index;
}

static void count_qp(struct stp_context *context, u32 qpn, int change)
{
	context->block_users[block_of(context, qpn)] += change;
}

/* The lowest, so that the page stays short. Only ulimit -f can leave none. */
static struct stp_qp_entry *find_qp_entry(struct stp_context *context)
{
	struct stp_context_page *page = context->page;

	while (context->first_free_qp_entry < context->max_qp_entries &&
	       page->qp_entries[context->first_free_qp_entry].qpn)
		context->first_free_qp_entry++;
	if (context->first_free_qp_entry == context->max_qp_entries)
		return NULL;
	if (context->first_free_qp_entry == page->num_qp_entries)
		stp_write_once(&page->num_qp_entries, page->num_qp_entries + 1);
	return &page->qp_entries[context->first_free_qp_entry];
}

static void free_qp_entry(struct stp_context *context, struct stp_qp_entry *entry)
{
	*entry = (struct stp_qp_entry){ 0 };
	context->first_free_qp_entry =
		stp_min(context->first_free_qp_entry, entry - context->page->qp_entries);
}

static void index_qp_entry(struct stp_context *context, u32 qpn, const struct stp_qp_entry *entry)
{
	struct stp_context_page *page = context->page;

	page->qp_entry_index[block_of(context, qpn)][qpn % STP_QPN_BLOCK_SIZE] =
		entry - page->qp_entries;
}

static int create_qp(struct stp_context *context, const struct stp_qp_request *request,
		     struct stp_object *object, struct stp_created *created)
{
	struct stp_qp_init init = {
		.pd = stp_object_of(request->pd)->pd,
		.send_cq = stp_object_of(request->send_cq)->cq,
		.recv_cq = stp_object_of(request->recv_cq)->cq,
		.srq = request->srq ? stp_object_of(request->srq)->srq : NULL,
		.user = &context->debug.user,
		.caps = request->caps,
		.owner = (uintptr_t)object,
		.tag = request->element,
		.type = request->type,
		.signal_all = request->signal_all,
	};
	int error = choose_qpn(context, &init.qpn);
	struct stp_qp_entry *entry;

	if (error)
		return error;
	entry = find_qp_entry(context);
	if (!entry)
		return -EFBIG;
	init.counters = &entry->counters;
	init.summary = &entry->summary;
	init.ack_record = &entry->ack;
	error = stp_qp_create(&init, &object->qp);
	if (error)
		return error;
	entry->type = init.type;
	if (context->has_whole_page)
		index_qp_entry(context, init.qpn, entry);
	stp_store_release(&entry->qpn, init.qpn);
	count_qp(context, init.qpn, 1);
	if (init.type == STP_QP_UD)
		stp_listener_report_headers(context->receiver.fd, true);
	object->element = request->element;
	created->qpn = init.qpn;
	created->ring = stp_ring_map(&object->qp->sq.ring);
	created->receive_ring = stp_ring_map(&object->qp->rq->ring);
	return 0;
}

static int create_srq(const struct stp_srq_request *request, struct stp_object *object,
		      struct stp_created *created)
{
	int error = stp_srq_create(stp_object_of(request->pd)->pd, request->depth, request->max_sge,
				   (uintptr_t)object, &object->srq);

	object->element = request->element;
	if (!error)
		created->ring = stp_ring_map(&object->srq->ring);
	return error;
}

static int create_cq(struct stp_context *context, const struct stp_cq_request *request,
		     struct stp_object *object, struct stp_created *created)
{
	int error = request->channel < 0
			    ? 0
			    : stp_events_set_channel(context, object, request->channel);

	if (!error)
		error = stp_cq_create(&context->engine, request->entries, request->flags,
				      (uintptr_t)object, &object->cq);
	object->element = request->element;
	if (!error)
		created->ring = stp_ring_map(&object->cq->ring);
	return error;
}

static int create_core(struct stp_context *context, const void *request, struct stp_object *object,
		       struct stp_created *created)
{
	switch (object->kind) {
	case STP_OBJECT_QP:
		return create_qp(context, request, object, created);
	case STP_OBJECT_SRQ:
		return create_srq(request, object, created);
	case STP_OBJECT_CQ:
		return create_cq(context, request, object, created);
	default:
		return stp_pd_create(&context->engine, &object->pd);
	}
}

int stp_object_create(struct stp_context *context, enum stp_object_kind kind, const void *request,
		      struct stp_created *created)
{
	struct stp_object *object;
	int error;

	if (context->is_dead)
		return -EIO;
	object = calloc(1, sizeof(*object));
	if (!object)
		return -ENOMEM;
	object->kind = kind;
	stp_list_init(&object->waiting_events);
	error = create_core(context, request, object, created);
	if (error) {
		stp_events_withdraw(context, object);
		free(object);
		return error;
	}
	stp_list_append(&context->objects, &object->node);
	stp_listing_add(context, object, request);
	created->handle = (stp_handle)object;
	return 0;
}

static int destroy_qp(struct stp_context *context, struct stp_qp *qp)
{
	struct stp_qp_entry *entry = stp_container_of(qp->counters, struct stp_qp_entry, counters);
	int error;

	stp_take_arrivals(context, qp);
	error = stp_qp_destroy(qp);
	if (error)
		return error;
	count_qp(context, entry->qpn, -1);
	free_qp_entry(context, entry);
	return 0;
}

static int destroy_core(struct stp_context *context, struct stp_object *object)
{
	switch (object->kind) {
	case STP_OBJECT_QP:
		return destroy_qp(context, object->qp);
	case STP_OBJECT_SRQ:
		return stp_srq_destroy(object->srq);
	case STP_OBJECT_CQ:
		return stp_cq_destroy(object->cq);
	default:
		return stp_pd_destroy(object->pd);
	}
}

int stp_object_destroy(struct stp_context *context, struct stp_object *object,
		       struct stp_event_counts *counts)
{
	int error = destroy_core(context, object);

	if (error)
		return error;
	stp_events_withdraw(context, object);
	if (counts)
		*counts = object->sent;
	stp_listing_remove(context, object);
	stp_list_remove(&object->node);
	free(object);
	return 0;
}

void stp_objects_clear(struct stp_context *context)
{
	struct stp_object *object, *next;

	for (enum stp_object_kind kind = 0; kind < STP_NUM_OBJECT_KINDS; kind++) {
		if (kind == STP_OBJECT_PD)
			stp_keys_clear(&context->engine.keys);
		stp_list_for_each_safe(object, next, &context->objects, node) {
			if (object->kind != kind)
				continue;
			if (kind == STP_OBJECT_QP)
				stp_multicast_detach_all(object->qp);
			stp_object_destroy(context, object, NULL);
		}
	}
	stp_groups_prune(context);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "listing.h"

#include "libstp/control/resources.h"
#include "libstp/engine/transport/qp_life.h"

static const enum stp_resource_kind kinds[STP_NUM_OBJECT_KINDS] = {
	[STP_OBJECT_QP] = STP_RESOURCE_QP,
	[STP_OBJECT_SRQ] = STP_RESOURCE_SRQ,
	[STP_OBJECT_CQ] = STP_RESOURCE_CQ,
	[STP_OBJECT_PD] = STP_RESOURCE_PD,
};

/* The list of free places ends with the first that has never been used. */
static u32 take_place(struct stp_listing *listing)
{
	struct stp_resources *tables = listing->tables;
	u32 place = listing->first_free % STP_MAX_OBJECTS;

	if (place < stp_read_once(&tables->num_objects)) {
		listing->first_free = stp_read_once(&tables->objects[place].next_free);
	} else {
		listing->first_free = place + 1;
		stp_write_once(&tables->num_objects, place + 1);
	}
	return place;
}

static void describe_qp(const struct stp_context *context, const struct stp_qp *qp,
			const struct stp_qp_request *request, struct stp_object_entry *entry)
{
	entry->pd = stp_object_of(request->pd)->place;
	entry->qp.send_cq = stp_object_of(request->send_cq)->place;
	entry->qp.recv_cq = stp_object_of(request->recv_cq)->place;
	entry->qp.entry = stp_container_of(qp->counters, struct stp_qp_entry, counters) -
			  context->page->qp_entries;
}

void stp_listing_add(struct stp_context *context, struct stp_object *object, const void *request)
{
	const struct stp_srq_request *srq = request;
	struct stp_object_entry *entry;

	if (!context->listing.tables)
		return;
	object->place = take_place(&context->listing);
	entry = &context->listing.tables->objects[object->place];
	if (object->kind == STP_OBJECT_QP)
		describe_qp(context, object->qp, request, entry);
	else if (object->kind == STP_OBJECT_SRQ)
		entry->pd = stp_object_of(srq->pd)->place;
	stp_listing_update(context, object);
	stp_store_release(&entry->kind, kinds[object->kind]);
}

void stp_listing_remove(struct stp_context *context, const struct stp_object *object)
{
	struct stp_listing *listing = &context->listing;

	if (!listing->tables)
		return;
	listing->tables->objects[object->place] =
		(struct stp_object_entry){ .next_free = listing->first_free };
	listing->first_free = object->place;
}

void stp_listing_update(struct stp_context *context, const struct stp_object *object)
{
	struct stp_object_entry *entry;
	struct stp_qp_attr attr;

	if (!context->listing.tables)
		return;
	entry = &context->listing.tables->objects[object->place];
	if (object->kind == STP_OBJECT_CQ) {
		entry->cq_entries = stp_ring_map(&object->cq->ring).slots;
	} else if (object->kind == STP_OBJECT_QP) {
		stp_qp_query(object->qp, &attr);
		entry->qp.sq_psn = attr.sq_psn;
		entry->qp.rq_psn = attr.rq_psn;
	}
}

void stp_listing_set_region(struct stp_context *context, u32 key, const struct stp_object *pd)
{
	struct stp_resources *tables = context->listing.tables;
	const struct stp_keys *keys = &context->engine.keys;
	u32 index = stp_key_index(keys, key);
	struct stp_region_entry *entry;

	if (!tables)
		return;
	entry = &tables->regions[index];
	if (pd) {
		entry->pd = pd->place;
		entry->length = stp_key_at(keys, index)->region.length;
	}
	stp_store_release(&entry->kind, pd ? STP_RESOURCE_MR : STP_RESOURCE_FREE);
	stp_write_once(&tables->num_regions, keys->used);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Making and dropping a QP's mappings, and the table of local keys that they rely on. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "dv.h"
#include "libstp/user/shm/process.h"
#include "libstp/os/guard.h"
#include "mapped.h"

u32 stp_process_generation;

static struct stp_verbs_context *context_of(const struct stp_verbs_qp *qp)
{
	return to_stp(context, qp->ibv.context);
}

static void count_generation(void)
{
	stp_process_generation++;
	stp_forget_own_thread();
}

static void prepare_process(void)
{
	stp_guard_install();
	pthread_atfork(NULL, NULL, count_generation);
}

static bool become_mapper(struct stp_verbs_qp *qp)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct stp_verbs_context *context = context_of(qp);
	struct stp_mappings *mappings = calloc(1, sizeof(*mappings));

	if (!mappings)
		return false;
	pthread_once(&once, prepare_process);
	mappings->qp = qp;
	mappings->generation = stp_process_generation;
	pthread_mutex_lock(&context->mappers_lock);
	stp_list_append(&context->mappers, &mappings->node);
	stp_lock(&qp->sq.lock);
	mappings->sent_until = qp->sq.ring.position;
	qp->mappings = mappings;
	stp_unlock(&qp->sq.lock);
	pthread_mutex_unlock(&context->mappers_lock);
	return true;
}

void stp_mapping_drop(struct stp_mapping *mapping)
{
	if (mapping->key)
		munmap((void *)(uintptr_t)mapping->region.address, mapping->region.length);
	mapping->key = 0;
}

/* The place of the region's mapping, or else a free one, or STP_MAX_MAPPINGS. */
static u32 choose_place(struct stp_verbs_qp *qp, u32 key, bool *is_mapped)
{
	struct stp_mapping *regions = qp->mappings->regions;
	u32 place = STP_MAX_MAPPINGS;

	*is_mapped = false;
	stp_lock(&qp->sq.lock);
	for (u32 i = STP_MAX_MAPPINGS; i--;) {
		if (!stp_mapping_is_live(&regions[i]))
			stp_mapping_drop(&regions[i]);
		*is_mapped |= regions[i].key == key;
		place = regions[i].key ? place : i;
	}
	stp_unlock(&qp->sq.lock);
	return place;
}

bool stp_mappings_add(struct stp_verbs_qp *qp, const struct stp_direct_open_region *open)
{
	struct stp_direct_map_region map = { .key = open->key, .ticket = open->ticket };
	int protection = PROT_READ | (open->access & STP_ACCESS_REMOTE_CHANGE ? PROT_WRITE : 0);
	bool is_mapped;
	void *bytes;

	if (open->ticket && !qp->leases)
		qp->leases = calloc(STP_MAX_MAPPINGS, sizeof(*qp->leases));
	if (!open->ticket || !qp->leases || (!qp->mappings && !become_mapper(qp)))
		return false;
	map.place = choose_place(qp, open->key, &is_mapped);
	if (is_mapped || map.place == STP_MAX_MAPPINGS)
		return is_mapped;
	map.lease = (uintptr_t)&qp->leases[map.place];
	if (DIRECT_COMMAND(qp->ibv.context, map_region, qp->handle, &map))
		return false;
	bytes = mmap(NULL, open->length, protection, MAP_SHARED, map.memory, 0);
	close(map.memory);
	if (bytes == MAP_FAILED)
		return false;

	stp_lock(&qp->sq.lock);
	qp->mappings->regions[map.place] = (struct stp_mapping){
		.key = open->key,
		.valid_state = map.ticket | STP_LEASE_VALID,
		.region = { .iova = open->address,
			    .length = open->length,
			    .address = (uintptr_t)bytes,
			    .access = open->access },
		.lease = (struct stp_lease *)(uintptr_t)map.lease,
		.owner = (const u32 *)(uintptr_t)map.owner,
	};
	stp_unlock(&qp->sq.lock);
	return true;
}

void stp_mappings_free(struct stp_verbs_qp *qp)
{
	struct stp_verbs_context *context = context_of(qp);
	struct stp_mappings *mappings = qp->mappings;

	if (!mappings || mappings->generation != stp_process_generation)
		return;
	pthread_mutex_lock(&context->mappers_lock);
	stp_list_remove(&mappings->node);
	stp_lock(&qp->sq.lock);
	qp->mappings = NULL;
	stp_unlock(&qp->sq.lock);
	pthread_mutex_unlock(&context->mappers_lock);
	for (u32 i = 0; i < STP_MAX_MAPPINGS; i++)
		stp_mapping_drop(&mappings->regions[i]);
	free(mappings);
}

void stp_mappings_free_all(struct stp_verbs_context *context)
{
	struct stp_mappings *mappings, *next;

	stp_list_for_each_safe(mappings, next, &context->mappers, node)
		stp_mappings_free(mappings->qp);
}

static struct stp_verbs_mr **bucket_of(struct stp_verbs_context *context, u32 key)
{
	return &context->keys[(key >> 8) % STP_ARRAY_SIZE(context->keys)];
}

void stp_keys_add(struct stp_verbs_mr *mr)
{
	struct stp_verbs_context *context = mr->context;
	struct stp_verbs_mr **bucket = bucket_of(context, mr->ibv.lkey);

	pthread_mutex_lock(&context->keys_lock);
	mr->next = *bucket;
	mr->link = bucket;
	if (mr->next)
		mr->next->link = &mr->next;
	*bucket = mr;
	pthread_mutex_unlock(&context->keys_lock);
}

void stp_keys_remove(struct stp_verbs_mr *mr)
{
	struct stp_verbs_context *context = mr->context;
	struct stp_mappings *mappings;

	pthread_mutex_lock(&context->keys_lock);
	*mr->link = mr->next;
	if (mr->next)
		mr->next->link = mr->link;
	pthread_mutex_unlock(&context->keys_lock);

	pthread_mutex_lock(&context->mappers_lock);
	stp_list_for_each(mappings, &context->mappers, node) {
		stp_lock(&mappings->qp->sq.lock);
		mappings->keys[mr->ibv.lkey % STP_CACHED_KEYS].key = 0;
		stp_unlock(&mappings->qp->sq.lock);
	}
	pthread_mutex_unlock(&context->mappers_lock);
}

bool stp_keys_look_up(struct stp_verbs_qp *qp, u32 key, struct stp_region *region)
{
	struct stp_verbs_context *context = context_of(qp);
	const struct stp_verbs_mr *mr;
	bool found;

	pthread_mutex_lock(&context->keys_lock);
	mr = *bucket_of(context, key);
	while (mr && mr->ibv.lkey != key)
		mr = mr->next;
	found = mr && mr->pd_handle == to_stp(pd, qp->ibv.pd)->handle;
	if (found)
		*region = mr->region;
	pthread_mutex_unlock(&context->keys_lock);
	return found;
}

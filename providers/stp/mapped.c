// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Performing requests in a mapped region. */
#include "mapped.h"

#include <string.h>

#include "libstp/engine/verbs/keys.h"
#include "libstp/engine/verbs/link.h"
#include "libstp/user/shm/lease.h"
#include "libstp/os/guard.h"

struct operation {
	struct stp_send_wqe *wqe;
	u8 *target;
	u64 length;
	u32 count;
	struct iovec pieces[STP_MAX_SGE]; /* of the local buffer */
};

STP_INLINE int write_part(const struct operation *operation, u32 offset, u32 length)
{
	u8 *to = operation->target + offset;

	for (const struct iovec *piece = operation->pieces; length; piece++) {
		u32 skipped = stp_min(offset, piece->iov_len);
		u32 size = stp_min(piece->iov_len - skipped, length);

		memcpy(to, (const u8 *)piece->iov_base + skipped, size);
		to += size;
		offset -= skipped;
		length -= size;
	}
	return 0;
}

static void write_pieces(void *argument)
{
	const struct operation *operation = argument;

	(void)STP_LAND_TAIL_LAST(operation->length, write_part, operation);
}

static void read_pieces(void *argument)
{
	const struct operation *operation = argument;
	const u8 *from = operation->target;

	for (u32 i = 0; i < operation->count; from += operation->pieces[i++].iov_len)
		memcpy(operation->pieces[i].iov_base, from, operation->pieces[i].iov_len);
}

static void write_word(void *argument)
{
	const struct operation *operation = argument;
	u64 word;

	memcpy(&word, operation->pieces->iov_base, sizeof(word));
	stp_store_release((u64 *)operation->target, word);
}

static void change_word(void *argument)
{
	const struct operation *operation = argument;
	struct stp_send_wqe *wqe = operation->wqe;
	u64 *word = (u64 *)operation->target, seen = wqe->remote.compare;
	u32 key = wqe->sge->key;

	if (wqe->opcode == STP_WR_FETCH_ADD)
		seen = __atomic_fetch_add(word, wqe->remote.swap_or_add, __ATOMIC_SEQ_CST);
	else
		__atomic_compare_exchange_n(word, &seen, wqe->remote.swap_or_add, false,
					    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
	/*
	 * If storing the result faults, the request goes to the engine, which must not apply the
	 * atomic a second time. A fault leaves this invalid key behind, so the engine fails it.
	 */
	wqe->sge->key = 0;
	stp_compiler_barrier();
	memcpy(operation->pieces->iov_base, &seen, sizeof(seen));
	stp_compiler_barrier();
	wqe->sge->key = key;
}

static const struct kind {
	void (*perform)(void *operation);
	u32 remote_access;
	u32 local_access;
	bool is_atomic;
} kinds[STP_WR_ATOMIC_WRITE + 1] = {
	[STP_WR_WRITE] = { write_pieces, STP_ACCESS_REMOTE_WRITE, 0, false },
	[STP_WR_READ] = { read_pieces, STP_ACCESS_REMOTE_READ, STP_ACCESS_LOCAL_WRITE, false },
	[STP_WR_COMPARE_SWAP] = { change_word, STP_ACCESS_REMOTE_ATOMIC, STP_ACCESS_LOCAL_WRITE,
				  true },
	[STP_WR_FETCH_ADD] = { change_word, STP_ACCESS_REMOTE_ATOMIC, STP_ACCESS_LOCAL_WRITE,
			       true },
	[STP_WR_ATOMIC_WRITE] = { write_word, STP_ACCESS_REMOTE_WRITE, 0, true },
};

STP_INLINE u8 *locate(const struct stp_region *region, u64 address, u64 length, u32 access)
{
	u64 found;

	if (!stp_region_allows(region, access) ||
	    !stp_region_locate(region, address, length, &found))
		return NULL;
	return (u8 *)(uintptr_t)found;
}

/* Only the engine knows which part of a region is still mapped. */
static bool cache_key(struct stp_verbs_qp *qp, u32 key, struct stp_local_key *cached)
{
	cached->key = 0;
	cached->unmappings = stp_read_once(&device_of(qp->ibv.context)->unmappings);
	if (!stp_keys_look_up(qp, key, &cached->region) || !stp_key_is_whole(qp->ibv.context, key))
		return false;
	cached->key = key;
	return true;
}

STP_INLINE u8 *locate_locally(struct stp_verbs_qp *qp, const struct stp_sge *sge, u32 access)
{
	struct stp_local_key *cached = &qp->mappings->keys[sge->key % STP_CACHED_KEYS];

	if (unlikely(cached->key != sge->key || !sge->key ||
		     cached->unmappings !=
			     stp_read_once(&device_of(qp->ibv.context)->unmappings)) &&
	    !cache_key(qp, sge->key, cached))
		return NULL;
	return locate(&cached->region, sge->address, sge->length, access);
}

static bool find_pieces(struct stp_verbs_qp *qp, struct operation *operation, u32 access)
{
	struct stp_send_wqe *wqe = operation->wqe;

	if (wqe->flags & STP_SEND_INLINE) {
		operation->pieces[0] = (struct iovec){ wqe->sge, wqe->count };
		operation->count = 1;
		operation->length = wqe->count;
		return true;
	}
	operation->count = wqe->count;
	operation->length = 0;
	for (u32 i = 0; i < operation->count; i++) {
		u8 *bytes = locate_locally(qp, &wqe->sge[i], access);

		if (!bytes)
			return false;
		operation->pieces[i] = (struct iovec){ bytes, wqe->sge[i].length };
		operation->length += wqe->sge[i].length;
	}
	return operation->length <= STP_MAX_MESSAGE;
}

STP_INLINE struct stp_mapping *find_mapping(struct stp_mappings *mappings, u32 key)
{
	for (u32 i = 0; key && i < STP_MAX_MAPPINGS; i++)
		if (mappings->regions[i].key == key)
			return &mappings->regions[i];
	return NULL;
}

STP_INLINE bool take_lease(struct stp_mapping *mapping)
{
	if (unlikely(!stp_mapping_is_live(mapping))) {
		stp_mapping_drop(mapping);
		return false;
	}
	stp_faults_unblock();
	return stp_lease_enter(mapping->lease, mapping->valid_state);
}

/* Returns false if the region was closed without waiting for the copy, which is then void. */
STP_INLINE bool return_lease(struct stp_mapping *mapping)
{
	return (stp_lease_leave(mapping->lease) ^ mapping->valid_state) < STP_LEASE_TICKET_STEP;
}

static STP_NOINLINE bool perform(struct stp_verbs_qp *qp, struct stp_send_wqe *wqe)
{
	const struct kind *kind = wqe->opcode < STP_ARRAY_SIZE(kinds) ? &kinds[wqe->opcode] : NULL;
	struct stp_mapping *mapping =
		kind && kind->perform ? find_mapping(qp->mappings, wqe->rkey) : NULL;
	struct operation operation;
	int error;

	operation.wqe = wqe;
	if (!mapping || !find_pieces(qp, &operation, kind->local_access))
		return false;
	if (kind->is_atomic && (operation.count != 1 || operation.length != sizeof(u64) ||
				wqe->remote.address % sizeof(u64)))
		return false;
	operation.target = locate(&mapping->region, wqe->remote.address, operation.length,
				  kind->remote_access);
	if (!operation.target || !take_lease(mapping))
		return false;
	error = stp_guarded_call(kind->perform, &operation);
	return return_lease(mapping) && !error;
}

/* A request must not overtake one that the engine is still sending. */
STP_INLINE bool may_perform(const struct stp_verbs_qp *qp, u32 retired)
{
	return !stp_before(retired, qp->mappings->sent_until) &&
	       stp_read_once(&qp->state) == IBV_QPS_RTS &&
	       qp->mappings->generation == stp_process_generation;
}

bool stp_mapped_write_ahead(struct stp_verbs_qp *qp, const struct ibv_send_wr *wr)
{
	struct stp_mapping *mapping = find_mapping(qp->mappings, wr->wr.rdma.rkey);
	struct stp_sge sge = { wr->sg_list->addr, wr->sg_list->length, wr->sg_list->lkey };
	const u8 *from = (const u8 *)(uintptr_t)sge.address;
	u8 *to;
	int error;

	if (!mapping || sge.length > STP_TAIL_SIZE ||
	    unlikely(!may_perform(qp, stp_load_acquire(&qp->sq.retired))))
		return false;
	if (!(wr->send_flags & IBV_SEND_INLINE))
		from = locate_locally(qp, &sge, 0);
	to = locate(&mapping->region, wr->wr.rdma.remote_addr, sge.length, STP_ACCESS_REMOTE_WRITE);
	if (unlikely(!from || !to || !take_lease(mapping)))
		return false;
	error = stp_guarded_copy(to, from, sge.length);
	return return_lease(mapping) && !error;
}

bool stp_mapped_perform(struct stp_verbs_qp *qp)
{
	struct stp_mappings *mappings = qp->mappings;
	u32 retired = stp_load_acquire(&qp->sq.retired);
	bool may = may_perform(qp, retired), needs_engine = false;

	for (u32 i = 0; i < qp->sq.drafts; i++) {
		struct stp_send_wqe *wqe = stp_ring_slot(&qp->sq.ring, qp->sq.ring.position + i);

		may = wqe->flags & STP_SEND_PERFORMED || (may && perform(qp, wqe));
		wqe->flags |= may ? STP_SEND_PERFORMED : 0;
		mappings->sent_until = may ? retired : qp->sq.ring.position + i + 1;
		needs_engine |= !may || wqe->flags & STP_SEND_SIGNALED || qp->signal_all;
	}
	return needs_engine;
}

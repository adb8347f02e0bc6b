/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Every access to registered memory is checked here. */
#ifndef STP_ENGINE_VERBS_ACCESS_H
#define STP_ENGINE_VERBS_ACCESS_H

#include "qp.h"

enum stp_key_flaw {
	STP_KEY_IS_SOUND,
	STP_KEY_IS_UNKNOWN, /* to the PD */
	STP_KEY_IS_FOR_PEERS,
	STP_KEY_IS_FOR_OTHER_QP,
	STP_KEY_LACKS_RIGHTS,
};

/* Whether `qp` may use `entry`, which may be NULL, as a key of `pd` with `access`. */
STP_INLINE enum stp_key_flaw stp_key_check(const struct stp_qp *qp, const struct stp_pd *pd,
					   u32 access, const struct stp_key *entry)
{
	if (unlikely(!entry || entry->pd != pd))
		return STP_KEY_IS_UNKNOWN;
	if (unlikely(entry->kind < STP_KEY_REGION)) {
		if (!(access & (STP_ACCESS_REMOTE | STP_ACCESS_FLUSH)))
			return STP_KEY_IS_FOR_PEERS;
		if (entry->qp && entry->qp != qp)
			return STP_KEY_IS_FOR_OTHER_QP;
	}
	return likely(stp_region_allows(&entry->region, access)) ? STP_KEY_IS_SOUND
								 : STP_KEY_LACKS_RIGHTS;
}

/* The entry of `key` if it passes that check, or NULL. */
STP_INLINE const struct stp_key *stp_key_for(const struct stp_qp *qp, const struct stp_pd *pd,
					     u32 access, u32 key)
{
	const struct stp_key *entry = stp_key_find(&qp->engine->keys, key);

	return stp_key_check(qp, pd, access, entry) ? NULL : entry;
}

/* Whether `qp` lets its peer begin a request under `key` that needs one of these rights. */
STP_INLINE enum stp_verdict stp_remote_check(const struct stp_qp *qp, u32 access, u32 key)
{
	const struct stp_responder *r = &qp->responder;

	if (unlikely(!(qp->attr.access & access)))
		return STP_QP_LACKS_RIGHTS;
	if (stp_key_is_closing(qp->pd, key) && !(r->is_placing && r->target.key == key))
		return STP_FORBIDDEN;
	return STP_ACCEPTED;
}

/* Finds all of `sge`, if `entry` covers it. */
STP_INLINE bool stp_key_map(const struct stp_key *entry, const struct stp_sge *sge,
			    struct stp_span *span)
{
	u64 address;

	if (unlikely(!entry ||
		     !stp_region_locate(&entry->region, sge->address, sge->length, &address)))
		return false;
	*span = (struct stp_span){
		.address = address,
		.pages = entry->region.pages,
		.length = sge->length,
		.key = sge->key,
	};
	return true;
}

/* Whether what stp_key_map() found, or this part of it, is still the memory that was registered. */
STP_INLINE bool stp_key_reaches(const struct stp_key *entry, const struct stp_span *span)
{
	return likely(!entry->may_have_holes) ||
	       stp_key_avoids_holes(entry, span->address, span->length);
}

#endif

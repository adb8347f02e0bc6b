/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Every access to registered memory is checked here. */
#ifndef STP_ENGINE_VERBS_ACCESS_H
#define STP_ENGINE_VERBS_ACCESS_H

#include "qp.h"

/* The entry of `key`, if it is one of `pd` that `qp` may use with `access`; or NULL. */
STP_INLINE const struct stp_key *stp_key_for(const struct stp_qp *qp, const struct stp_pd *pd,
					     u32 access, u32 key)
{
	const struct stp_key *entry = stp_key_find(&qp->engine->keys, key);

	if (unlikely(!entry || entry->pd != pd || !stp_region_allows(&entry->region, access)))
		return NULL;
	if (unlikely(entry->kind < STP_KEY_REGION) &&
	    (!(access & STP_ACCESS_REMOTE) || (entry->qp && entry->qp != qp)))
		return NULL;
	return entry;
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

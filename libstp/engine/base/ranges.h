/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A bounded set of byte ranges, kept sorted, disjoint and apart. */
#ifndef STP_ENGINE_BASE_RANGES_H
#define STP_ENGINE_BASE_RANGES_H

#include "base.h"

#define STP_MAX_RANGES 128

struct stp_range {
	u64 start, end;
};

/* It points into itself, so it must not be copied. */
struct stp_ranges {
	struct stp_range *range;
	u32 count;
	u32 limit;
	struct stp_range few[2];
};

void stp_ranges_init(struct stp_ranges *set, u32 limit);
void stp_ranges_free(struct stp_ranges *set);

/* Whether stp_ranges_add() would succeed. */
bool stp_ranges_prepare(struct stp_ranges *set, struct stp_range range);

/* Must have been prepared. Returns how many bytes were new. */
u64 stp_ranges_add(struct stp_ranges *set, struct stp_range range);

void stp_ranges_remove_below(struct stp_ranges *set, u64 offset);

/* Whether `offset` is in the set. `until` is the first later offset where that changes. */
bool stp_ranges_probe(const struct stp_ranges *set, u64 offset, u64 *until);

static inline bool stp_ranges_cover(const struct stp_ranges *set, struct stp_range range)
{
	u64 until;

	return stp_ranges_probe(set, range.start, &until) && until >= range.end;
}

#endif

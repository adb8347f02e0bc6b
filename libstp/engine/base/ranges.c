// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ranges.h"

#include "memory.h"

void stp_ranges_init(struct stp_ranges *set, u32 limit)
{
	*set = (struct stp_ranges){ .range = set->few, .limit = stp_min(limit, STP_MAX_RANGES) };
}

void stp_ranges_free(struct stp_ranges *set)
{
	if (set->range != set->few)
		stp_host_free(set->range);
}

/* The index of the first range that ends at or after `offset`. */
static u32 search(const struct stp_ranges *set, u64 offset)
{
	u32 low = 0, high = set->count;

	while (low < high) {
		u32 middle = (low + high) / 2;

		if (set->range[middle].end < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool stp_ranges_prepare(struct stp_ranges *set, struct stp_range range)
{
	u32 index = search(set, range.start);
	struct stp_range *many;

	if (index < set->count && set->range[index].start <= range.end)
		return true;
	if (set->count >= set->limit)
		return false;
	if (set->range != set->few || set->count < STP_ARRAY_SIZE(set->few))
		return true;
	many = stp_host_alloc(set->limit * sizeof(*many));
	if (!many)
		return false;
	stp_memcpy(many, set->few, sizeof(set->few));
	set->range = many;
	return true;
}

/* Makes the ranges from `from` on start at index `to`. */
static void shift(struct stp_ranges *set, u32 to, u32 from)
{
	if (to != from && from < set->count)
		stp_memmove(set->range + to, set->range + from,
			    (set->count - from) * sizeof(*set->range));
	set->count += to - from;
}

u64 stp_ranges_add(struct stp_ranges *set, struct stp_range range)
{
	u32 first = search(set, range.start), past = first;
	u64 known = 0;

	for (; past < set->count && set->range[past].start <= range.end; past++) {
		const struct stp_range *touched = &set->range[past];

		known += touched->end - touched->start;
		range.start = stp_min(range.start, touched->start);
		range.end = stp_max(range.end, touched->end);
	}
	shift(set, first + 1, past);
	set->range[first] = range;
	return range.end - range.start - known;
}

void stp_ranges_remove_below(struct stp_ranges *set, u64 offset)
{
	shift(set, 0, search(set, offset + 1));
	if (set->count)
		set->range[0].start = stp_max(set->range[0].start, offset);
}

bool stp_ranges_probe(const struct stp_ranges *set, u64 offset, u64 *until)
{
	u32 index = search(set, offset + 1);
	bool inside = index < set->count && set->range[index].start <= offset;

	if (index == set->count)
		*until = ~0ULL;
	else
		*until = inside ? set->range[index].end : set->range[index].start;
	return inside;
}

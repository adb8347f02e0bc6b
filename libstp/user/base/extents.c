// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "extents.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SLAB_SIZE (16UL * 1024)

struct stp_extent {
	struct stp_interval in_context, in_region;
	union {
		struct stp_key *region;
		struct stp_extent *next_spare;
	};
};

struct stp_extent_slab {
	struct stp_extent_slab *next;
	struct stp_extent extents[(SLAB_SIZE - sizeof(void *)) / sizeof(struct stp_extent)];
};

static void make_spare(struct stp_extents *extents, struct stp_extent *extent)
{
	extent->next_spare = extents->spare;
	extents->spare = extent;
}

bool stp_extents_reserve(struct stp_extents *extents)
{
	struct stp_extent_slab *slab;

	if (extents->spare)
		return true;
	/* Not mmap(), whose hook in a memory monitor may be what has called us. */
	slab = (void *)syscall(SYS_mmap, NULL, sizeof(*slab), (long)(PROT_READ | PROT_WRITE),
			       (long)(MAP_PRIVATE | MAP_ANONYMOUS), -1L, 0L);
	if (slab == MAP_FAILED)
		return false;
	slab->next = extents->slabs;
	extents->slabs = slab;
	for (size_t i = 0; i < STP_ARRAY_SIZE(slab->extents); i++)
		make_spare(extents, &slab->extents[i]);
	return true;
}

/* With no memory for it, the range counts as unmapped. */
static void insert(struct stp_extents *extents, struct stp_key *region, u64 start, u64 end)
{
	struct stp_interval *own = region->region.pages;
	struct stp_extent *extent;

	if (start >= end || !stp_extents_reserve(extents))
		return;
	extent = extents->spare;
	extents->spare = extent->next_spare;
	*extent = (struct stp_extent){ .in_context = { .start = start, .end = end },
				       .in_region = { .start = start, .end = end },
				       .region = region };
	stp_intervals_add(&extents->all, &extent->in_context);
	stp_intervals_add(&own, &extent->in_region);
	region->region.pages = own;
}

/* Returns what is left of its region's tree. */
static struct stp_interval *erase(struct stp_extents *extents, struct stp_interval *own,
				  struct stp_extent *extent)
{
	stp_intervals_remove(&extents->all, &extent->in_context);
	stp_intervals_remove(&own, &extent->in_region);
	make_spare(extents, extent);
	return own;
}

void stp_extents_add(struct stp_extents *extents, struct stp_key *region)
{
	u64 start = region->region.address;

	insert(extents, region, start, start + region->region.length);
}

void stp_extents_drop(struct stp_extents *extents, void *pages)
{
	for (struct stp_interval *own = pages; own;)
		own = erase(extents, own, stp_container_of(own, struct stp_extent, in_region));
}

void stp_extents_cut(struct stp_extents *extents, u64 start, u64 end)
{
	struct stp_interval *found;

	while ((found = stp_intervals_find(extents->all, start, end))) {
		struct stp_extent *extent = stp_container_of(found, struct stp_extent, in_context);
		struct stp_key *region = extent->region;
		u64 first = found->start, last = found->end;

		region->may_have_holes = true;
		region->region.pages = erase(extents, region->region.pages, extent);
		insert(extents, region, first, start);
		insert(extents, region, end, last);
	}
}

void stp_extents_free(struct stp_extents *extents)
{
	while (extents->slabs) {
		struct stp_extent_slab *slab = extents->slabs;

		extents->slabs = slab->next;
		munmap(slab, sizeof(*slab));
	}
}

/* No two extents of a region touch. */
bool stp_extents_cover(void *pages, u64 address, u64 length)
{
	const struct stp_interval *found = stp_intervals_find(pages, address, address + length);

	return found && found->start <= address && found->end >= address + length;
}

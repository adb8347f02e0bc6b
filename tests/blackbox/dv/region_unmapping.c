// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The provider works in a mapped region by itself, and must notice a local key's loss as well. */
#include <sys/mman.h>
#include <unistd.h>

#include "region.h"

#define SIZE (256 * KIB)

/* The key means the pinned pages, whatever is mapped at their address later. */
SCENARIO(driven, remapped_buffer_of_a_mapped_region)
{
	struct share share =
		share_open(self, (struct stpdv_region_init_attr){ .name = "r", .length = SIZE });
	size_t page = getpagesize(), offset = page - (uintptr_t)share.buffer.bytes % page;
	uint8_t *lost = share.buffer.bytes + offset;
	uint64_t seed = new_seed(self);
	size_t theirs;

	exchange(self, &offset, &theirs, sizeof(offset));
	if (self->initiator) {
		share_post(&share, IBV_WR_RDMA_WRITE, offset, page);
		expect_send(share.connection, IBV_WC_SUCCESS);
		pattern_fill(lost, page, seed, 0);
		check(mmap(lost, page, PROT_READ | PROT_WRITE,
			   MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == lost);
		memset(lost, BLANK, page);
		share_post(&share, IBV_WR_RDMA_WRITE, offset, page);
		share_post(&share, IBV_WR_RDMA_READ, offset, page);
		expect_all_sends(share.connection, IBV_WC_SUCCESS);
		blank_check(lost, page, "the new mapping");
	}
	barrier(self);
	if (!self->initiator)
		pattern_check((uint8_t *)share.own->addr + theirs, page, seed, 0);
	share_close(&share);
}

SCENARIO(driven, unmapped_source_of_a_mapped_region)
{
	struct share share =
		share_open(self, (struct stpdv_region_init_attr){ .name = "r", .length = SIZE });
	size_t page = getpagesize(), offset = page - (uintptr_t)share.buffer.bytes % page;
	uint8_t *lost = share.buffer.bytes + offset;

	if (self->initiator) {
		share_post(&share, IBV_WR_RDMA_WRITE, offset, 8);
		expect_send(share.connection, IBV_WC_SUCCESS);
		check(mmap(lost, page, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
		      lost);
		share_post(&share, IBV_WR_RDMA_WRITE, offset + page, 8);
		expect_send(share.connection, IBV_WC_SUCCESS);
		share_post(&share, IBV_WR_RDMA_WRITE, offset, 8);
		expect_send(share.connection, IBV_WC_LOC_PROT_ERR);
	}
	barrier(self);
	if (!self->initiator)
		blank_check(share.own->addr, SIZE, "the region");
	share_close(&share);
}

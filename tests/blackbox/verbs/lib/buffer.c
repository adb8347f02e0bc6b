// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "buffer.h"

#include <sys/mman.h>

#include "check.h"
#include "pattern.h"

#define GUARD (8 * KIB + 3)

struct buffer buffer_create_in(struct ibv_pd *pd, size_t length, unsigned int access)
{
	size_t total = GUARD + length + GUARD;
	uint8_t *memory =
		mmap(NULL, total, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct buffer buffer = { .length = length };

	check(memory != MAP_FAILED);
	/* Only a hint: it spares a gigabyte most of its page faults. */
	madvise(memory, total, MADV_HUGEPAGE);
	memset(memory, BLANK, total);

	buffer.bytes = memory + GUARD;
	/* A card refuses an empty region. */
	buffer.mr = ibv_reg_mr(pd, buffer.bytes, length ? length : 1, access);
	check(buffer.mr);
	return buffer;
}

struct buffer buffer_create(struct endpoint *self, size_t length)
{
	return buffer_create_in(self->pd, length, FULL_ACCESS);
}

void buffer_destroy(struct buffer *buffer)
{
	if (buffer->mr)
		check_ok(ibv_dereg_mr(buffer->mr));
	blank_check(buffer->bytes - GUARD, GUARD, "the guard before a buffer");
	blank_check(buffer->bytes + buffer->length, GUARD, "the guard after a buffer");
	check(!munmap(buffer->bytes - GUARD, GUARD + buffer->length + GUARD));
}

struct ibv_sge buffer_sge(const struct buffer *buffer, size_t offset, size_t length)
{
	return (struct ibv_sge){
		.addr = (uintptr_t)buffer->bytes + offset,
		.length = length,
		.lkey = buffer->mr->lkey,
	};
}

struct remote buffer_exchange(struct endpoint *self, const struct buffer *buffer)
{
	uint64_t ours[] = { (uintptr_t)buffer->bytes, buffer->mr->rkey }, theirs[2];

	exchange(self, ours, theirs, sizeof(ours));
	return (struct remote){ .address = theirs[0], .rkey = theirs[1] };
}

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The memory behind spans. A span with no pages has a kernel address: a DMA region's if it has a
 * key, and otherwise the engine's own.
 */
#ifndef STP_KERNEL_BASE_PAGES_H
#define STP_KERNEL_BASE_PAGES_H

#include <linux/mm.h>

#include "libstp/engine/wire/packet.h"

#define STP_LEAST_PAGE SZ_4K

struct ib_device;

struct stp_pages {
	refcount_t users;
	struct ib_umem *umem; /* NULL unless it is a process's region */
	bool is_pinned;	      /* unlike a fast region, which may hold slab memory */
	u64 base;	      /* the spans' address for the start of the first page */
	u32 shift;
	size_t count;
	size_t capacity;
	void *start[];
};

struct stp_pages *stp_pages_alloc(size_t capacity);

/* Pins a process's memory, and charges it to the memlock limit. May return an ERR_PTR. */
struct stp_pages *stp_pages_pin(struct ib_device *ib, u64 address, u64 length, int access);

/* They then last until one more stp_pages_put(). */
static inline struct stp_pages *stp_pages_get(struct stp_pages *pages)
{
	refcount_inc(&pages->users);
	return pages;
}

void stp_pages_put(struct stp_pages *pages);

/* Returns where `address` is, and cuts `*length` to what is contiguous there. */
static inline void *stp_pages_find(const struct stp_pages *pages, u64 address, u32 *length)
{
	u32 size, offset;

	if (!pages)
		return (void *)(uintptr_t)address;
	size = 1U << pages->shift;
	offset = address & (size - 1);
	*length = min(*length, size - offset);
	return pages->start[(address - pages->base) >> pages->shift] + offset;
}

/* Walks a list of spans, which must hold all that is asked of it. */
struct stp_cursor {
	const struct stp_span *span;
	u32 offset;
};

/* Moves past the next contiguous piece, of `*length` bytes at most, and returns it. */
static inline void *stp_cursor_take(struct stp_cursor *cursor, u32 *length)
{
	const struct stp_span *span;
	void *piece;

	while (cursor->offset >= cursor->span->length)
		cursor->offset -= cursor->span++->length;
	span = cursor->span;
	*length = min(*length, span->length - cursor->offset);
	piece = stp_pages_find(span->pages, span->address + cursor->offset, length);
	cursor->offset += *length;
	return piece;
}

static inline void stp_cursor_write(struct stp_cursor *to, const void *from, u32 length)
{
	for (u32 piece; length; length -= piece, from += piece) {
		void *target;

		piece = length;
		target = stp_cursor_take(to, &piece);
		memcpy(target, from, piece);
	}
}

static inline void stp_cursor_read(struct stp_cursor *from, void *to, u32 length)
{
	for (u32 piece; length; length -= piece, to += piece) {
		const void *source;

		piece = length;
		source = stp_cursor_take(from, &piece);
		memcpy(to, source, piece);
	}
}

void stp_cursor_copy(struct stp_cursor *to, struct stp_cursor *from, u32 length);

/* Copies out an outgoing packet's payload. */
void stp_payload_read(const struct stp_packet *packet, void *to);

#endif

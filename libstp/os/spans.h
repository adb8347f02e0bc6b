/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* In a process, a span's address is simply a pointer. */
#ifndef STP_OS_SPANS_H
#define STP_OS_SPANS_H

#include <string.h>
#include <sys/uio.h>

#include "guard.h"
#include "libstp/engine/wire/packet.h"

/* The sum is of integers: a peer may name any address, and adding to NULL is undefined. */
static inline void *stp_span_at(const struct stp_span *span, u32 offset)
{
	return (void *)(uintptr_t)(span->address + offset);
}

static inline void *stp_span_pointer(const struct stp_span *span)
{
	return stp_span_at(span, 0);
}

/* Describes `length` bytes from `offset` of the spans, in at most `count` entries. */
static inline u32 stp_spans_slice(const struct stp_span *spans, u32 count, u32 offset, u32 length,
				  struct iovec *iov)
{
	u32 used = 0;

	for (u32 i = 0; i < count && length; i++) {
		u32 size = stp_min(stp_excess(spans[i].length, offset), length);

		if (size)
			iov[used++] = (struct iovec){ stp_span_at(&spans[i], offset), size };
		offset = stp_excess(offset, spans[i].length);
		length -= size;
	}
	return used;
}

/* Copies `length` bytes from `offset` of the spans. Returns 0 or -EFAULT. */
static inline int stp_spans_read(const struct stp_span *spans, u32 count, u32 offset, u32 length,
				 u8 *to)
{
	for (u32 i = 0; i < count && length; i++) {
		u32 size = stp_min(stp_excess(spans[i].length, offset), length);

		if (size && stp_guarded_copy(to, stp_span_at(&spans[i], offset), size))
			return -EFAULT;
		offset = stp_excess(offset, spans[i].length);
		length -= size;
		to += size;
	}
	return 0;
}

/* Copies the payload of an outgoing packet. Returns 0 or -EFAULT. */
static inline int stp_payload_read(const struct stp_packet *packet, u8 *to)
{
	if (!packet->length)
		return 0;
	if (packet->form != STP_PAYLOAD_BYTES)
		return stp_spans_read(packet->spans, packet->num_spans, 0, packet->length, to);
	memcpy(to, packet->bytes, packet->length);
	return 0;
}

#endif

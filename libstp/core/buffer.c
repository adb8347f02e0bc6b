// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "buffer.h"

#include "long/rolling.h"
#include "qp.h"

static bool key_allows(const struct stp_key *entry, const struct stp_qp *qp,
		       const struct stp_buffer *buffer, const struct stp_sge *sge)
{
	if (!entry || entry->pd != buffer->pd ||
	    (entry->region.access & buffer->access) != buffer->access)
		return false;
	if (unlikely(entry->kind < STP_KEY_REGION) &&
	    (!(buffer->access & STP_ACCESS_REMOTE) || (entry->qp && entry->qp != qp)))
		return false;
	return stp_region_contains(&entry->region, sge->address, sge->length);
}

int stp_buffer_map(const struct stp_qp *qp, const struct stp_buffer *buffer, u64 offset, u32 length,
		   struct stp_span *spans)
{
	int count = 0;

	if (!buffer->pd) {
		if (unlikely(buffer->access == STP_ACCESS_ON_DEMAND))
			return stp_rolling_map((const void *)buffer->sge, offset, length, spans);
		*spans = (struct stp_span){ .address = (uintptr_t)buffer->sge + offset,
					    .length = length };
		return length != 0;
	}
	for (u32 i = 0; length && i < buffer->count; i++) {
		const struct stp_sge *sge = &buffer->sge[i];
		const struct stp_key *entry;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}
		entry = stp_key_find(&qp->engine->keys, sge->key);
		if (unlikely(!key_allows(entry, qp, buffer, sge)))
			return -EACCES;
		spans[count] = (struct stp_span){
			.address = entry->region.address + (sge->address - entry->region.iova) +
				   offset,
			.pages = entry->region.pages,
			.length = stp_min(length, sge->length - offset),
			.key = sge->key,
		};
		length -= spans[count++].length;
		offset = 0;
	}
	return length ? -EACCES : count;
}

bool stp_buffer_allows(const struct stp_qp *qp, const struct stp_buffer *buffer, u32 length)
{
	return stp_buffer_map(qp, buffer, 0, length, qp->engine->scratch.spans) >= 0;
}

static int write_spans(const struct stp_span *spans, int count, const u8 *bytes)
{
	for (int i = 0; i < count; bytes += spans[i++].length)
		if (unlikely(stp_host_write(&spans[i], bytes)))
			return -EFAULT;
	return 0;
}

int stp_buffer_write(const struct stp_qp *qp, const struct stp_buffer *buffer, u64 offset,
		     const void *bytes, u32 length)
{
	struct stp_span *spans = qp->engine->scratch.spans;
	int count = stp_buffer_map(qp, buffer, offset, length, spans);

	return count < 0 ? count : write_spans(spans, count, bytes);
}

/* Programs poll the end of a buffer to see that a message has arrived. */
static int write_tail_last(struct stp_span *spans, int count, const struct stp_packet *packet)
{
	u32 body = stp_excess(packet->length, STP_TAIL_SIZE), done = 0;
	int whole = 0;

	while (done + spans[whole].length <= body)
		done += spans[whole++].length;
	if (write_spans(spans, whole, packet->bytes))
		return -EFAULT;
	if (done < body) {
		struct stp_span front = spans[whole];

		front.length = body - done;
		spans[whole].address += front.length;
		spans[whole].length -= front.length;
		if (stp_host_write(&front, packet->bytes + done))
			return -EFAULT;
	}
	stp_write_barrier();
	return write_spans(spans + whole, count - whole, packet->bytes + body);
}

int stp_buffer_place(const struct stp_qp *qp, const struct stp_buffer *buffer, u64 offset,
		     const struct stp_packet *packet)
{
	struct stp_engine *engine = qp->engine;
	struct stp_span *spans = engine->scratch.spans;
	int count = stp_buffer_map(qp, buffer, offset, packet->length, spans);

	if (count <= 0)
		return count;
	/* A program that sees a message, or its end, must also see all that landed before it. */
	if (packet->traits & (STP_IS_FIRST | STP_IS_LAST))
		stp_write_barrier();
	if (packet->form == STP_PAYLOAD_REFERENCE) {
		if (stp_host_pull(engine, packet, spans, count))
			return -EAGAIN;
		stp_count(engine, STP_CTR_PLACED_BYTES, packet->length);
		return 0;
	}
	stp_count(engine, STP_CTR_COPIED_BYTES, packet->length);
	if (packet->traits & STP_IS_LAST && packet->length > STP_TAIL_SIZE)
		return write_tail_last(spans, count, packet);
	return write_spans(spans, count, packet->bytes);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "buffer.h"

#include "access.h"

int stp_buffer_map(const struct stp_qp *qp, const struct stp_buffer *buffer, u64 offset, u32 length,
		   struct stp_span *spans)
{
	int count = 0;

	if (!buffer->pd) {
		const struct stp_mapper *mapper = (const void *)buffer->sge;

		if (unlikely(buffer->access == STP_ACCESS_ON_DEMAND))
			return mapper->map(mapper, offset, length, spans);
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
		entry = stp_key_for(qp, buffer->pd, buffer->access, sge->key);
		if (!stp_key_map(entry, sge, &spans[count]))
			return -EACCES;
		spans[count].address += offset;
		spans[count].length = stp_min(length, sge->length - offset);
		if (!stp_key_reaches(entry, &spans[count]))
			return -EACCES;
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

static int write_part(const struct stp_span *spans, const u8 *bytes, u32 offset, u32 length)
{
	for (bytes += offset; length; spans++) {
		struct stp_span part = *spans;

		if (offset >= part.length) {
			offset -= part.length;
			continue;
		}
		part.address += offset;
		part.length = stp_min(part.length - offset, length);
		if (unlikely(stp_host_write(&part, bytes)))
			return -EFAULT;
		bytes += part.length;
		length -= part.length;
		offset = 0;
	}
	return 0;
}

static int finish_placed(const struct stp_qp *qp, const struct stp_buffer *buffer, u64 offset,
			 const struct stp_packet *packet)
{
	if (packet->form != STP_PAYLOAD_PLACED)
		return packet->form == STP_PAYLOAD_LOST ? -EAGAIN : -EFAULT;
	stp_count(qp->engine, STP_CTR_COPIED_BYTES, STP_TAIL_SIZE);
	stp_write_barrier();
	return stp_buffer_write(qp, buffer, offset + packet->length - STP_TAIL_SIZE, packet->bytes,
				STP_TAIL_SIZE);
}

int stp_buffer_place(const struct stp_qp *qp, const struct stp_buffer *buffer, u64 offset,
		     const struct stp_packet *packet)
{
	struct stp_engine *engine = qp->engine;
	struct stp_span *spans = engine->scratch.spans;
	int count = stp_buffer_map(qp, buffer, offset, packet->length, spans);

	if (count <= 0)
		return count;
	if (packet->form >= STP_PAYLOAD_PLACED)
		return finish_placed(qp, buffer, offset, packet);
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
		return STP_LAND_TAIL_LAST(packet->length, write_part, spans, packet->bytes);
	return write_spans(spans, count, packet->bytes);
}

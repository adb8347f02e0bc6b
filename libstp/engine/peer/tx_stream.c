// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tx_stream.h"

#include "libstp/engine/verbs/host.h"
#include "libstp/engine/verbs/tx.h"

#define CHUNK_SIZE (16 * 1024)
#define CHUNK_ROOM (CHUNK_SIZE - sizeof(struct stp_chunk))

#define CHUNKS_PER_BATCH   (STP_BURST_BYTES / CHUNK_ROOM + 3)
#define EXTENTS_PER_BATCH  (3 * STP_TX_PACKETS + STP_MAX_SGE + CHUNKS_PER_BATCH)
#define MOST_SPARE_CHUNKS  64
#define MOST_SPARE_EXTENTS (2 * EXTENTS_PER_BATCH)

struct stp_chunk {
	struct stp_chunk *next;
	u64 end; /* of its last bytes in the stream */
	u32 used;
	u8 data[] __attribute__((aligned(8)));
};

static void spare_chunk(struct stp_tx_spares *spares, struct stp_chunk *chunk)
{
	if (spares->num_chunks == MOST_SPARE_CHUNKS) {
		stp_host_free(chunk);
		return;
	}
	chunk->next = spares->chunks;
	spares->chunks = chunk;
	spares->num_chunks++;
}

static void spare_extent(struct stp_tx_spares *spares, struct stp_extent *extent)
{
	if (spares->num_extents == MOST_SPARE_EXTENTS) {
		stp_host_free(extent);
		return;
	}
	extent->next = spares->extents;
	spares->extents = extent;
	spares->num_extents++;
}

bool stp_tx_spares_reserve(struct stp_tx_spares *spares)
{
	while (unlikely(spares->num_chunks < CHUNKS_PER_BATCH)) {
		struct stp_chunk *chunk = stp_host_alloc(CHUNK_SIZE);

		if (!chunk)
			return false;
		spare_chunk(spares, chunk);
	}
	while (unlikely(spares->num_extents < EXTENTS_PER_BATCH)) {
		struct stp_extent *extent = stp_host_alloc(sizeof(*extent));

		if (!extent)
			return false;
		spare_extent(spares, extent);
	}
	return true;
}

static struct stp_chunk *take_chunk(struct stp_tx_spares *spares)
{
	struct stp_chunk *chunk = spares->chunks;

	spares->chunks = chunk->next;
	spares->num_chunks--;
	return chunk;
}

static struct stp_extent *take_extent(struct stp_tx_spares *spares)
{
	struct stp_extent *extent = spares->extents;

	spares->extents = extent->next;
	spares->num_extents--;
	return extent;
}

void stp_tx_spares_free(struct stp_tx_spares *spares)
{
	while (spares->chunks)
		stp_host_free(take_chunk(spares));
	while (spares->extents)
		stp_host_free(take_extent(spares));
}

static struct stp_extent *add_extent(struct stp_tx_stream *stream, struct stp_span span)
{
	struct stp_extent *extent = take_extent(stream->spares);

	*extent = (struct stp_extent){ .start = stream->end, .span = span };
	*(stream->newest ? &stream->newest->next : &stream->oldest) = extent;
	stream->newest = extent;
	stream->end += span.length;
	stream->is_sealed = false;
	return extent;
}

static u32 chunk_room(const struct stp_tx_stream *stream)
{
	return stream->newest_chunk ? CHUNK_ROOM - stream->newest_chunk->used : 0;
}

static void add_chunk(struct stp_tx_stream *stream)
{
	struct stp_chunk *chunk = take_chunk(stream->spares);

	chunk->next = NULL;
	chunk->used = 0;
	*(stream->newest_chunk ? &stream->newest_chunk->next : &stream->oldest_chunk) = chunk;
	stream->newest_chunk = chunk;
	stream->is_sealed = true;
}

/* Lengthens the stream by bytes that fit the newest chunk, and returns where they go. */
static u8 *extend(struct stp_tx_stream *stream, u32 length, bool starts_frame)
{
	struct stp_chunk *chunk = stream->newest_chunk;
	u8 *bytes = chunk->data + chunk->used;

	if (stream->is_sealed) {
		add_extent(stream,
			   (struct stp_span){ .address = (uintptr_t)bytes, .length = length })
			->starts_frame = starts_frame;
	} else {
		stream->newest->span.length += length;
		stream->end += length;
	}
	chunk->used += length;
	chunk->end = stream->end;
	return bytes;
}

/* Bytes that cannot be read become zeros, as the frame's length is already fixed. */
static int copy_span(struct stp_tx_stream *stream, struct stp_span span)
{
	int error = 0;

	while (span.length) {
		struct stp_span part = span;
		u8 *to;

		if (!chunk_room(stream))
			add_chunk(stream);
		part.length = stp_min(span.length, chunk_room(stream));
		to = extend(stream, part.length, false);
		if (unlikely(stp_host_read(&part, to))) {
			stp_memset(to, 0, part.length);
			error = -EFAULT;
		}
		span.address += part.length;
		span.length -= part.length;
	}
	return error;
}

static int copy_payload(struct stp_tx_stream *stream, const struct stp_packet *packet)
{
	int error = 0;

	if (packet->form == STP_PAYLOAD_BYTES)
		return copy_span(stream, (struct stp_span){ .address = (uintptr_t)packet->bytes,
							    .length = packet->length });
	for (u32 i = 0; i < packet->num_spans; i++)
		error |= copy_span(stream, packet->spans[i]);
	return error;
}

static void refer_to_payload(struct stp_tx_stream *stream, const struct stp_qp *qp,
			     const struct stp_packet *packet)
{
	stream->newest->leads_reference = true;
	for (u32 i = 0; i < packet->num_spans; i++) {
		struct stp_extent *extent = add_extent(stream, packet->spans[i]);

		extent->qp = qp;
		extent->psn = packet->psn;
		extent->is_request = packet->traits & STP_IS_REQUEST;
		stream->references++;
	}
	stream->is_sealed = true;
}

int stp_tx_stream_add(struct stp_tx_stream *stream, const struct stp_qp *qp,
		      const struct stp_packet *packet, const struct stp_origin *ends)
{
	u32 header_size = STP_FRAME_PREFIX_SIZE + stp_packet_header_size(packet);
	bool is_reference = packet->form == STP_PAYLOAD_REFERENCE;
	u8 *frame;

	if (chunk_room(stream) < header_size)
		add_chunk(stream);
	stream->is_sealed |= is_reference;
	frame = extend(stream, header_size, true);
	stp_put_be(frame, STP_FRAME_PREFIX_SIZE,
		   packet->length << 16 | ends->traffic_class << 8 | ends->hop_limit);
	stp_packet_build(packet, frame + STP_FRAME_PREFIX_SIZE);
	frame[STP_FRAME_AT_MTU] |= ends->path_mtu;
	if (unlikely(packet->traits & STP_IS_SPOILED))
		frame[STP_FRAME_AT_MARK] = STP_FRAME_SPOILED;
	if (is_reference) {
		frame[STP_FRAME_AT_MARK] = STP_FRAME_LONG;
		refer_to_payload(stream, qp, packet);
	} else if (packet->length && unlikely(copy_payload(stream, packet))) {
		frame[STP_FRAME_AT_MARK] = STP_FRAME_WITHDRAWN;
		return -EFAULT;
	}
	return 0;
}

struct stp_extent *stp_tx_stream_find(struct stp_tx_stream *stream, u64 offset)
{
	struct stp_extent *extent = stream->recent;

	if (!extent || offset < extent->start)
		extent = stream->oldest;
	while (offset >= stp_extent_end(extent))
		extent = extent->next;
	stream->recent = extent;
	return extent;
}

void stp_tx_stream_release(struct stp_tx_stream *stream, u64 offset)
{
	struct stp_extent *extent;
	struct stp_chunk *chunk;

	while ((extent = stream->oldest) && stp_extent_end(extent) <= offset) {
		stream->oldest = extent->next;
		stream->references -= extent->qp != NULL;
		if (stream->recent == extent)
			stream->recent = NULL;
		spare_extent(stream->spares, extent);
	}
	if (!stream->oldest)
		stream->newest = NULL;
	while ((chunk = stream->oldest_chunk) && chunk->end <= offset) {
		stream->oldest_chunk = chunk->next;
		spare_chunk(stream->spares, chunk);
	}
	if (!stream->oldest_chunk)
		stream->newest_chunk = NULL;
}

void stp_tx_stream_rebase(struct stp_tx_stream *stream, u64 offset)
{
	struct stp_extent *extent = stream->oldest;

	while (extent && (extent->start < offset || !extent->starts_frame))
		extent = extent->next;
	offset = extent ? extent->start : stream->end;
	stp_tx_stream_release(stream, offset);
	for (extent = stream->oldest; extent; extent = extent->next) {
		extent->start -= offset;
		/* It may have arrived and completed, and its memory be in use for something else.
		 */
		if (extent->qp)
			stp_tx_stream_void(stream, extent);
	}
	for (struct stp_chunk *chunk = stream->oldest_chunk; chunk; chunk = chunk->next)
		chunk->end -= offset;
	stream->end -= offset;
}

void stp_tx_stream_void(struct stp_tx_stream *stream, struct stp_extent *extent)
{
	stream->references -= extent->qp != NULL;
	extent->qp = NULL;
	extent->is_void = true;
}

static bool is_revoked(const struct stp_extent *extent, const struct stp_revocation *which)
{
	const struct stp_span *span = &extent->span;

	if (which->qp)
		return extent->qp == which->qp;
	if (which->pages)
		return span->pages == which->pages;
	if (which->end)
		return stp_max(span->address, which->start) <
		       stp_min(span->address + span->length, which->end);
	return span->key == which->key;
}

void stp_tx_stream_revoke(struct stp_tx_stream *stream, const struct stp_revocation *which)
{
	for (struct stp_extent *extent = stream->oldest; extent && stream->references;
	     extent = extent->next)
		if (extent->qp && is_revoked(extent, which))
			stp_tx_stream_void(stream, extent);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "records.h"

#define ALIGNMENT 8

static u32 size_with(u32 payload)
{
	return (sizeof(struct stp_record) + payload + ALIGNMENT - 1) & -ALIGNMENT;
}

static u32 offset_of(const struct stp_record_ring *ring)
{
	return ring->position % STP_RECORD_RING_SIZE & -ALIGNMENT;
}

static struct stp_record *record_at(const struct stp_record_ring *ring)
{
	return (struct stp_record *)(ring->bytes + offset_of(ring));
}

struct stp_record *stp_record_reserve(struct stp_record_ring *ring, u32 payload)
{
	u32 used = ring->position - stp_load_acquire(&ring->marks->read);
	u32 size = size_with(payload), to_end = STP_RECORD_RING_SIZE - offset_of(ring);
	u32 gap = size > to_end ? to_end : 0;

	if ((u64)used + gap + size > STP_RECORD_RING_SIZE) {
		stp_write_once(&ring->marks->lost, ring->marks->lost + 1);
		return NULL;
	}
	if (gap) {
		record_at(ring)->size = gap;
		record_at(ring)->kind = STP_RECORD_GAP;
		ring->position += gap;
	}
	return stp_memset(record_at(ring), 0, sizeof(struct stp_record));
}

void stp_record_publish(struct stp_record_ring *ring, u32 payload)
{
	record_at(ring)->size = size_with(payload);
	ring->position += size_with(payload);
	stp_store_release(&ring->marks->written, ring->position);
}

void stp_record_describe(struct stp_record *record, const struct stp_packet *packet,
			 const struct stp_origin *ends)
{
	struct stp_packet_record *about = &record->packet;

	about->source = ends->source;
	about->destination = ends->destination;
	about->traffic_class = ends->traffic_class;
	about->hop_limit = ends->hop_limit;
	about->length = packet->length;
	about->is_spoiled = !!(packet->traits & STP_IS_SPOILED);
	stp_packet_build(packet, about->headers);
}

const struct stp_record *stp_record_peek(struct stp_record_ring *ring, u32 *size)
{
	for (;;) {
		u32 waiting = stp_load_acquire(&ring->marks->written) - ring->position;
		const struct stp_record *record = record_at(ring);
		bool is_gap;

		if (!waiting)
			return NULL;
		*size = stp_read_once(&record->size);
		is_gap = stp_read_once(&record->kind) == STP_RECORD_GAP;
		if (*size < (is_gap ? ALIGNMENT : sizeof(*record)) || *size % ALIGNMENT ||
		    *size > stp_min(waiting, STP_RECORD_RING_SIZE - offset_of(ring))) {
			stp_record_consume(ring, waiting);
			return NULL;
		}
		if (!is_gap)
			return record;
		stp_record_consume(ring, *size);
	}
}

void stp_record_consume(struct stp_record_ring *ring, u32 size)
{
	ring->position += size;
	stp_store_release(&ring->marks->read, ring->position);
}

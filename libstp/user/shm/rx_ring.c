// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "rx_ring.h"

#include <string.h>
#include <sys/mman.h>

#include "libstp/engine/transport/run.h"
#include "write_grants.h"

#define BATCH_PACKETS 32

void stp_rx_ring_open(struct stp_rx_ring *rx_ring, struct stp_engine *engine,
		      struct stp_process *process, struct stp_shm_area *area, u64 peer)
{
	*rx_ring = (struct stp_rx_ring){ .engine = engine, .process = process, .area = area };
	rx_ring->origin.peer = peer;
	stp_shm_area_attach(&rx_ring->ring, area);
	stp_write_once(&area->takes_references, process->thread != 0);
}

void stp_rx_ring_close(struct stp_rx_ring *rx_ring)
{
	if (rx_ring->area)
		munmap(rx_ring->area, sizeof(*rx_ring->area));
	rx_ring->area = NULL;
}

static bool find_reference(struct stp_rx_ring *rx_ring, u32 offset, struct stp_packet *packet)
{
	if (offset % STP_CACHE_LINE || offset > STP_BOUNCE_SIZE - sizeof(struct stp_reference) ||
	    packet->length <= STP_TAIL_SIZE || packet->length > STP_LOCAL_REFERENCE)
		return false;
	rx_ring->reference = (struct stp_reference *)(rx_ring->area->bounce + offset);
	rx_ring->reference_room =
		(STP_BOUNCE_SIZE - sizeof(struct stp_reference) - offset) / sizeof(struct iovec);
	packet->form = STP_PAYLOAD_REFERENCE;
	packet->reference = rx_ring;
	return true;
}

static bool read_slot(struct stp_rx_ring *rx_ring, const struct stp_slot *slot, u32 kind,
		      struct stp_packet *packet)
{
	u32 length = stp_read_once(&slot->length);
	u8 headers[STP_LOCAL_HEADERS];
	u32 header_size;

	memcpy(headers, slot->data, sizeof(headers));
	stp_compiler_barrier();
	header_size = stp_opcodes[headers[0]].header_size;
	if (length > STP_LOCAL_REFERENCE ||
	    !stp_packet_parse(packet, headers, header_size + length, STP_FRAMING_BARE))
		return false;
	packet->origin = &rx_ring->origin;
	if (unlikely(kind == STP_SLOT_REFERENCE))
		return find_reference(rx_ring, stp_read_once(&slot->bounce_offset), packet);
	packet->bytes = stp_slot_payload(rx_ring->area, slot, kind, header_size, length);
	return packet->bytes;
}

/* Datagrams in one batch share the rx ring's origin, so another must wait for the next. */
static bool adopt_origin(struct stp_rx_ring *rx_ring, const struct stp_slot *slot, bool may_change)
{
	struct stp_slot_origin said = slot->origin;
	struct stp_origin *origin = &rx_ring->origin;

	if (!may_change)
		return stp_gid_equal(&said.source, &origin->source) &&
		       stp_gid_equal(&said.destination, &origin->destination) &&
		       said.traffic_class == origin->traffic_class &&
		       said.hop_limit == origin->hop_limit;
	origin->source = said.source;
	origin->destination = said.destination;
	origin->traffic_class = said.traffic_class;
	origin->hop_limit = said.hop_limit;
	return true;
}

/* Returns its size. */
static u32 unfold_ack(const struct stp_slot *slot, const struct stp_packet *carrier,
		      struct stp_packet *ack)
{
	*ack = (struct stp_packet){
		.traits = stp_opcodes[STP_OP_ACK].traits,
		.opcode = STP_OP_ACK,
		.dest_qpn = carrier->dest_qpn,
		.psn = stp_read_once(&slot->ack_psn) & STP_24_BITS,
		.pkey = carrier->pkey,
		.origin = carrier->origin,
		.syndrome = STP_SYNDROME_ACK,
	};
	return stp_packet_header_size(ack);
}

/* In so short a loop the processor fetches many slots' lines at once. */
static u32 count_pending(const struct stp_rx_ring *rx_ring)
{
	u32 first = rx_ring->ring.position, end = first + 1;

	while (end != first + BATCH_PACKETS &&
	       stp_load_acquire(&stp_shm_area_slot(rx_ring->area, end)->stamp) == end + 1)
		end++;
	return end - first;
}

static STP_NOINLINE void deliver_batch(struct stp_rx_ring *rx_ring, u32 waiting)
{
	struct stp_packet packets[2 * BATCH_PACKETS];
	const struct stp_packet *last = NULL;
	u32 taken = 0, count = 0, bytes = 0;

	/* A batch is short in bytes too, so that the sender can refill the bounce buffer behind it.
	 */
	while (taken < waiting && bytes < STP_LOCAL_PAYLOAD) {
		const struct stp_slot *slot =
			stp_ring_slot(&rx_ring->ring, rx_ring->ring.position + taken);
		u32 kind = stp_read_once(&slot->kind),
		    path_mtu = stp_read_once(&slot->path_mtu) % 8;
		struct stp_packet *packet = &packets[count];

		if (unlikely(kind == STP_SLOT_REWIND)) {
			taken = stp_shm_next_lap(rx_ring->ring.position + taken) -
				rx_ring->ring.position;
			break;
		}
		if (unlikely((kind == STP_SLOT_REFERENCE && taken) ||
			     (count && path_mtu != rx_ring->origin.path_mtu)))
			break;
		if (unlikely(!read_slot(rx_ring, slot, kind, packet))) {
			stp_count(rx_ring->engine, STP_CTR_RING_FAULTS, 1);
			taken++;
			continue;
		}
		if (packet->traits & STP_HAS_DETH && !adopt_origin(rx_ring, slot, !count))
			break;
		rx_ring->origin.path_mtu = path_mtu;
		bytes += stp_packet_header_size(packet) + packet->length;
		last = packet;
		count++;
		taken++;
		if (stp_read_once(&slot->has_ack))
			bytes += unfold_ack(slot, packet, &packets[count++]);
		if (kind == STP_SLOT_REFERENCE)
			break;
	}
	stp_count(rx_ring->engine, STP_CTR_LOCAL_RX_PACKETS, count);
	stp_count(rx_ring->engine, STP_CTR_LOCAL_RX_BYTES, bytes);
	stp_engine_receive(rx_ring->engine, packets, count);
	stp_ring_consume(&rx_ring->ring, taken);
	if (last && last->opcode == STP_OP_WRITE_ONLY)
		stp_write_grant_issue(rx_ring, last);
}

void stp_rx_ring_deliver(struct stp_rx_ring *rx_ring)
{
	u32 waiting = count_pending(rx_ring);

	if (!stp_rx_ring_fast_path(rx_ring, waiting))
		deliver_batch(rx_ring, waiting);
}

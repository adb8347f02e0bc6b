// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tx_ring.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "libstp/engine/verbs/qp.h"
#include "libstp/os/spans.h"
#include "write_grants.h"

/* After a reference has failed, long enough for a copy to find the same fault and report it. */
#define COPY_ONLY_BYTES (2 * STP_LOCAL_REFERENCE)

static struct stp_sent_reference *sent_at(struct stp_tx_ring *tx_ring, u32 index)
{
	return &tx_ring->sent[(tx_ring->first_sent + index) % STP_MAX_REFERENCES];
}

void stp_tx_ring_reclaim(struct stp_tx_ring *tx_ring)
{
	struct stp_ring *ring = &tx_ring->ring;
	u32 consumed = ring->consumed;

	stp_ring_refresh(ring);
	/* A copy that faulted has taken room for which no slot accounts. */
	if (ring->consumed == ring->position)
		tx_ring->bounce_tail = tx_ring->bounce_head;
	else if (ring->consumed != consumed)
		tx_ring->bounce_tail = tx_ring->bounce_heads[(ring->consumed - 1) % STP_SHM_SLOTS];
	if (ring->consumed == consumed)
		return;
	tx_ring->link.drained_at = tx_ring->engine->now;
	while (tx_ring->num_sent && stp_before(sent_at(tx_ring, 0)->position, ring->consumed)) {
		tx_ring->first_sent++;
		tx_ring->num_sent--;
	}
}

static void decide_on_references(struct stp_tx_ring *tx_ring)
{
	u32 failed = stp_read_once(&tx_ring->area->failed_references);

	if (unlikely(failed != tx_ring->failed_references)) {
		tx_ring->failed_references = failed;
		tx_ring->copy_only = COPY_ONLY_BYTES;
	}
	tx_ring->link.max_reference =
		stp_read_once(&tx_ring->area->takes_references) && !tx_ring->copy_only
			? STP_LOCAL_REFERENCE
			: 0;
	tx_ring->link.min_reference = tx_ring->copies_what_fits && !tx_ring->is_narrow
					      ? STP_BOUNCE_SIZE
					      : tx_ring->link.threshold;
}

static struct stp_room room(struct stp_link *link)
{
	struct stp_tx_ring *tx_ring = stp_container_of(link, struct stp_tx_ring, link);

	if (unlikely(tx_ring->is_narrow))
		stp_width_make_room(tx_ring);
	if (stp_slot_room(tx_ring) < STP_TX_PACKETS ||
	    stp_bounce_room(tx_ring) < 2 * STP_LOCAL_PAYLOAD ||
	    tx_ring->num_sent == STP_MAX_REFERENCES)
		stp_tx_ring_reclaim(tx_ring);
	else
		link->drained_at = tx_ring->engine->now;
	if (tx_ring->ring.consumed == tx_ring->ring.position)
		link->drained_at = tx_ring->engine->now;
	decide_on_references(tx_ring);
	return (struct stp_room){ stp_slot_room(tx_ring), stp_bounce_room(tx_ring),
				  STP_MAX_REFERENCES - tx_ring->num_sent, false };
}

static int put_reference(struct stp_tx_ring *tx_ring, struct stp_slot *slot,
			 const struct stp_qp *qp, const struct stp_packet *packet)
{
	struct stp_sent_reference *sent = sent_at(tx_ring, tx_ring->num_sent);
	u32 body = stp_body_length(packet->length), count = packet->num_spans;
	struct stp_reference *reference =
		stp_bounce_take(tx_ring, slot, sizeof(*reference) + count * sizeof(struct iovec));

	if (stp_spans_read(packet->spans, count, body, STP_TAIL_SIZE, reference->tail))
		return -EFAULT;
	reference->lease = (struct stp_lease){ .state = STP_LEASE_VALID };
	reference->count = stp_spans_slice(packet->spans, count, 0, body, reference->pieces);
	sent->reference = reference;
	sent->qp = qp;
	sent->position = tx_ring->ring.position;
	sent->length = body;
	sent->num_spans = count;
	memcpy(sent->spans, packet->spans, count * sizeof(*packet->spans));
	tx_ring->num_sent++;
	return 0;
}

/* The receiver polls the slot, so the slot is written last and in one go. */
static int fill(struct stp_tx_ring *tx_ring, const struct stp_route *route, const struct stp_qp *qp,
		const struct stp_packet *packet)
{
	struct stp_slot *slot = stp_ring_slot(&tx_ring->ring, tx_ring->ring.position);
	bool is_datagram = packet->traits & STP_HAS_DETH;
	u32 header_size = stp_packet_header_size(packet);
	int error;

	if (header_size + packet->length <=
	    (is_datagram ? sizeof(slot->datagram) : sizeof(slot->data))) {
		error = stp_payload_read(packet, slot->data + header_size);
		slot->kind = STP_SLOT_INLINE;
	} else if (packet->form == STP_PAYLOAD_REFERENCE) {
		error = put_reference(tx_ring, slot, qp, packet);
		slot->kind = STP_SLOT_REFERENCE;
	} else {
		error = stp_payload_read(packet, stp_bounce_take(tx_ring, slot, packet->length));
		slot->kind = STP_SLOT_BOUNCE;
		tx_ring->copy_only = stp_excess(tx_ring->copy_only, packet->length);
	}
	slot->path_mtu = route->ends.path_mtu;
	slot->length = packet->length;
	stp_packet_build(packet, slot->data);
	if (is_datagram)
		slot->origin =
			(struct stp_slot_origin){ route->ends.source, route->ends.destination,
						  route->ends.traffic_class,
						  route->ends.hop_limit };
	return error;
}

static bool is_plain_ack(const struct stp_packet *packet)
{
	return packet->opcode == STP_OP_ACK && packet->syndrome == STP_SYNDROME_ACK;
}

static u32 send_packets(const struct stp_route *route, const struct stp_qp *qp,
			const struct stp_packet *packets, u32 count)
{
	struct stp_tx_ring *tx_ring = stp_container_of(route->link, struct stp_tx_ring, link);
	u64 bytes = 0;
	u32 sent;

	if (count > 2)
		stp_tx_ring_claim_slots(tx_ring, count);
	for (sent = 0; sent < count && !fill(tx_ring, route, qp, &packets[sent]); sent++) {
		struct stp_slot *slot = stp_ring_slot(&tx_ring->ring, tx_ring->ring.position);
		bool has_ack = sent + 1 < count && is_plain_ack(&packets[sent + 1]);

		bytes += stp_packet_header_size(&packets[sent]) + packets[sent].length;
		slot->has_ack = has_ack;
		if (has_ack) {
			slot->ack_psn = packets[++sent].psn;
			bytes += stp_packet_header_size(&packets[sent]);
		}
		tx_ring->bounce_heads[tx_ring->ring.position % STP_SHM_SLOTS] =
			tx_ring->bounce_head;
		stp_ring_publish(&tx_ring->ring);
	}
	stp_process_kick(tx_ring->process);
	stp_count(tx_ring->engine, STP_CTR_LOCAL_TX_PACKETS, sent);
	stp_count(tx_ring->engine, STP_CTR_LOCAL_TX_BYTES, bytes);
	return sent;
}

/* The receiver will never hear of it, so we count it for both ends. */
static bool write_at_once(struct stp_qp *qp, const struct stp_packet *write)
{
	struct stp_tx_ring *tx_ring = stp_container_of(qp->route.link, struct stp_tx_ring, link);
	u32 bytes = stp_packet_header_size(write) + write->length;

	if (!stp_process_is_asleep(tx_ring->process) || stp_has_backlog(qp) ||
	    !stp_write_grant_use(tx_ring->area, tx_ring->process, write))
		return false;
	stp_count(tx_ring->engine, STP_CTR_LOCAL_TX_PACKETS, 1);
	stp_count(tx_ring->engine, STP_CTR_LOCAL_TX_BYTES, bytes);
	stp_count(tx_ring->engine, STP_CTR_LOCAL_RX_PACKETS, 1);
	stp_count(tx_ring->engine, STP_CTR_LOCAL_RX_BYTES, bytes);
	stp_count(tx_ring->engine, STP_CTR_PLACED_BYTES, write->length);
	return true;
}

static struct stp_room endless_room(struct stp_link *link)
{
	(void)link;
	return (struct stp_room){ ~0U, ~0U, ~0U, false };
}

static u32 discard_packets(const struct stp_route *route, const struct stp_qp *qp,
			   const struct stp_packet *packets, u32 count)
{
	struct stp_engine *engine = stp_container_of(route->link, struct stp_tx_ring, link)->engine;

	(void)qp;
	(void)packets;
	stp_count(engine, STP_CTR_TX_DISCARDS, count);
	stp_count(engine, STP_CTR_TX_UNREACHABLE, count);
	return count;
}

static bool decline(struct stp_qp *qp)
{
	(void)qp;
	return false;
}

/* A receiver with no ring back to us has no QP that could answer, once it has seen all. */
static bool is_silent(struct stp_link *link)
{
	struct stp_tx_ring *tx_ring = stp_container_of(link, struct stp_tx_ring, link);

	if (link->is_gone || !stp_process_is_alive(tx_ring->process))
		return true;
	stp_tx_ring_reclaim(tx_ring);
	return !tx_ring->has_way_back && tx_ring->ring.consumed == tx_ring->ring.position;
}

static const struct stp_link_ops live_ops = {
	.room = room,
	.send = send_packets,
	.is_silent = is_silent,
	.write = write_at_once,
	.fast_path = stp_tx_ring_fast_path,
};

static const struct stp_link_ops abandoned_ops = {
	.room = endless_room,
	.send = discard_packets,
	.is_silent = is_silent,
	.fast_path = decline,
};

struct stp_tx_ring *stp_tx_ring_create(struct stp_engine *engine, struct stp_process *process,
				       struct stp_shm_area *area, struct stp_widths *widths,
				       u32 threshold)
{
	struct stp_tx_ring *tx_ring = calloc(1, sizeof(*tx_ring));

	if (!tx_ring)
		return NULL;
	stp_link_init(&tx_ring->link, &live_ops);
	tx_ring->link.is_local = true;
	tx_ring->link.threshold = threshold ? threshold : STP_DEFAULT_THRESHOLD;
	tx_ring->copies_what_fits = !threshold;
	tx_ring->link.drained_at = engine->now;
	tx_ring->engine = engine;
	tx_ring->process = process;
	tx_ring->area = area;
	tx_ring->widths = widths;
	stp_shm_area_attach(&tx_ring->ring, area);
	stp_width_join(tx_ring);
	return tx_ring;
}

void stp_tx_ring_destroy(struct stp_tx_ring *tx_ring)
{
	stp_link_retire(&tx_ring->link);
	stp_width_leave(tx_ring);
	munmap(tx_ring->area, sizeof(*tx_ring->area));
	free(tx_ring);
}

void stp_tx_ring_abandon(struct stp_tx_ring *tx_ring)
{
	tx_ring->link.ops = &abandoned_ops;
	tx_ring->link.is_gone = true;
	tx_ring->link.max_reference = STP_LOCAL_REFERENCE;
	tx_ring->link.drained_at = 0;
	tx_ring->num_sent = 0;
	stp_width_release(tx_ring);
}

static bool write_half(struct stp_tx_ring *tx_ring, const struct stp_split_copy *split)
{
	u32 position = stp_read_once(&split->position), length = stp_read_once(&split->length);
	/* The kernel reads the split's own list, which is how the receiver can withdraw it. */
	struct stp_iovecs theirs = { split->pieces,
				     stp_min(stp_read_once(&split->count), STP_MAX_SGE) };
	struct iovec ours[STP_MAX_SGE];

	for (u32 i = 0; i < tx_ring->num_sent; i++) {
		const struct stp_sent_reference *sent = sent_at(tx_ring, i);
		u32 count;

		if (sent->position != position || !sent->qp || length > sent->length)
			continue;
		count = stp_spans_slice(sent->spans, sent->num_spans, 0, length, ours);
		return !stp_process_write(tx_ring->process, (struct stp_iovecs){ ours, count },
					  theirs, length);
	}
	return false;
}

bool stp_tx_ring_help(struct stp_tx_ring *tx_ring)
{
	struct stp_split_copy *split = &tx_ring->area->split;

	if (!tx_ring->process->thread || stp_read_once(&split->lease.state) != STP_LEASE_VALID ||
	    !stp_lease_enter(&split->lease, STP_LEASE_VALID))
		return false;
	stp_store_release(&split->lease.state, write_half(tx_ring, split) ? STP_SPLIT_DONE : 0);
	return true;
}

static bool uses_key(const struct stp_sent_reference *sent, u32 key)
{
	for (u32 i = 0; i < sent->num_spans; i++)
		if (sent->spans[i].key == key)
			return true;
	return false;
}

static bool overlaps(const struct stp_sent_reference *sent, u64 start, u64 end)
{
	for (u32 i = 0; i < sent->num_spans; i++)
		if (stp_max(sent->spans[i].address, start) <
		    stp_min(sent->spans[i].address + sent->spans[i].length, end))
			return true;
	return false;
}

static void revoke_reference(const struct stp_tx_ring *tx_ring, struct stp_sent_reference *sent)
{
	sent->qp = NULL;
	stp_lease_revoke(&sent->reference->lease, tx_ring->process, NULL, 0);
}

void stp_tx_ring_revoke(struct stp_tx_ring *tx_ring, const struct stp_qp *qp, u32 key)
{
	if (tx_ring->num_sent)
		stp_tx_ring_reclaim(tx_ring);
	for (u32 i = tx_ring->num_sent; i--;) {
		struct stp_sent_reference *sent = sent_at(tx_ring, i);

		if (sent->qp && (qp ? sent->qp == qp : uses_key(sent, key)))
			revoke_reference(tx_ring, sent);
	}
}

void stp_tx_ring_revoke_range(struct stp_tx_ring *tx_ring, u64 start, u64 end)
{
	if (tx_ring->num_sent)
		stp_tx_ring_reclaim(tx_ring);
	for (u32 i = tx_ring->num_sent; i--;) {
		struct stp_sent_reference *sent = sent_at(tx_ring, i);

		if (sent->qp && overlaps(sent, start, end))
			revoke_reference(tx_ring, sent);
	}
}

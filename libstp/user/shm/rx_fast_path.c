// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The fast path out of an area. */
#include "rx_ring.h"
#include "libstp/engine/wire/headers.h"
#include "libstp/engine/transport/fast_receive.h"
#include "write_grants.h"

/* What all the packets of a run have in common: the BTH's opcode, flags, P_Key and QP. */
STP_INLINE u64 heading_of(const struct stp_slot *slot)
{
	u64 heading;

	stp_memcpy(&heading, slot->data, sizeof(heading));
	stp_compiler_barrier();
	return heading;
}

STP_INLINE bool find_payload(const struct stp_rx_ring *rx_ring, const struct stp_slot *slot,
			     struct stp_packet *packet)
{
	packet->length = stp_read_once(&slot->length);
	packet->bytes = stp_slot_payload(rx_ring->area, slot, stp_read_once(&slot->kind),
					 stp_fast_header_size(packet), packet->length);
	return packet->bytes;
}

STP_INLINE void take_ack(struct stp_rx_ring *rx_ring, struct stp_qp *qp, u32 psn)
{
	stp_count(rx_ring->engine, STP_CTR_LOCAL_RX_PACKETS, 1);
	stp_count(rx_ring->engine, STP_CTR_LOCAL_RX_BYTES, STP_ACK_SIZE);
	stp_fast_take_ack(qp, psn);
}

static STP_COLD void issue_grant(struct stp_rx_ring *rx_ring, const struct stp_qp *qp,
				 struct stp_sge target)
{
	rx_ring->origin.path_mtu = qp->attr.path_mtu;
	stp_write_grant_issue(rx_ring, &(struct stp_packet){ .dest_qpn = qp->qpn,
							     .length = target.length,
							     .origin = &rx_ring->origin,
							     .rkey = target.key,
							     .address = target.address });
}

/*
 * Takes consecutive slots that have the same heading, up to the first that also carries an ACK.
 * Returns how many bytes they count for in the batch, or zero if it took none.
 */
STP_INLINE u32 take_run(struct stp_rx_ring *rx_ring, struct stp_qp *qp, const struct stp_slot *slot,
			u64 heading, u32 traits, u32 end)
{
	struct stp_fast_run run = { .qp = qp };
	struct stp_packet packet = { .traits = traits };
	u32 position = rx_ring->ring.position, ack_psn = 0;
	bool has_ack;

	if (unlikely(!stp_fast_may_receive(qp, traits) || slot->path_mtu != qp->attr.path_mtu))
		return 0;
	do {
		has_ack = stp_read_once(&slot->has_ack);
		if (has_ack)
			ack_psn = stp_read_once(&slot->ack_psn);
		stp_parse_bth(&packet, slot->data);
		stp_parse_standard(&packet, slot->data + STP_BTH_SIZE);
		stp_compiler_barrier();
		if (unlikely((has_ack && !stp_fast_awaits_ack(qp, ack_psn)) ||
			     !find_payload(rx_ring, slot, &packet) ||
			     !stp_fast_take_request(&run, &packet))) {
			has_ack = false;
			break;
		}
		slot = stp_shm_area_slot(rx_ring->area, ++position);
	} while (position != end && !has_ack && run.bytes < STP_LOCAL_PAYLOAD &&
		 heading_of(slot) == heading);
	if (unlikely(!run.packets))
		return 0;
	rx_ring->ring.position = position;
	stp_fast_end_receiving(&run);
	stp_count(rx_ring->engine, STP_CTR_LOCAL_RX_PACKETS, run.packets);
	stp_count(rx_ring->engine, STP_CTR_LOCAL_RX_BYTES,
		  run.bytes + run.packets * stp_fast_header_size(&packet));
	if (traits == stp_fast_traits(true, false) && position == end &&
	    !stp_write_grant_is_issued(rx_ring, qp->qpn, packet.rkey))
		issue_grant(rx_ring, qp,
			    (struct stp_sge){ packet.address, packet.length, packet.rkey });
	if (has_ack)
		take_ack(rx_ring, qp, ack_psn);
	return stp_max(run.bytes, 1); /* even empty messages are progress */
}

STP_INLINE bool take_bare_ack(struct stp_rx_ring *rx_ring, struct stp_qp *qp,
			      const struct stp_slot *slot, u32 psn)
{
	if (unlikely(slot->kind != STP_SLOT_INLINE || slot->has_ack || slot->length ||
		     slot->data[STP_BTH_SIZE] != STP_SYNDROME_ACK || !stp_fast_awaits_ack(qp, psn)))
		return false;
	rx_ring->ring.position++;
	take_ack(rx_ring, qp, psn);
	return true;
}

/* Takes slots for one QP. Returns how much of a batch they count for, or zero if it took none. */
STP_INLINE u32 take_some(struct stp_rx_ring *rx_ring, u32 end)
{
	const struct stp_slot *slot = stp_shm_area_slot(rx_ring->area, rx_ring->ring.position);
	u64 heading = heading_of(slot);
	u8 bth[STP_BTH_SIZE];
	struct stp_packet packet;
	struct stp_qp *qp;

	stp_memcpy(bth, &heading, sizeof(heading));
	stp_memcpy(bth + sizeof(heading), slot->data + sizeof(heading), sizeof(u32));
	stp_parse_bth(&packet, bth);
	qp = stp_fast_admit(rx_ring->engine, &packet, rx_ring->origin.peer);
	if (unlikely(!qp || bth[1] & STP_BTH_VERSION))
		return 0;
	if (bth[0] == STP_OP_SEND_ONLY)
		return take_run(rx_ring, qp, slot, heading, stp_fast_traits(false, false), end);
	if (bth[0] == STP_OP_ACK)
		return take_bare_ack(rx_ring, qp, slot, packet.psn);
	if (bth[0] == STP_OP_WRITE_ONLY)
		return take_run(rx_ring, qp, slot, heading, stp_fast_traits(true, false), end);
	if (bth[0] == STP_OP_SEND_ONLY_IMM || bth[0] == STP_OP_WRITE_ONLY_IMM)
		return take_run(rx_ring, qp, slot, heading,
				stp_fast_traits(bth[0] == STP_OP_WRITE_ONLY_IMM, true), end);
	return 0;
}

bool stp_rx_ring_fast_path(struct stp_rx_ring *rx_ring, u32 waiting)
{
	u32 end = rx_ring->ring.position + waiting, total = 0, taken;

	do {
		taken = take_some(rx_ring, end);
		total += taken;
	} while (taken && rx_ring->ring.position != end && total < STP_LOCAL_PAYLOAD);
	stp_ring_consume(&rx_ring->ring, 0); /* tells the sender how far we have got */
	return total;
}

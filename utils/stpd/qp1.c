// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "qp1.h"

#include <string.h>

#include "utils/stpd/counters/agents.h"
#include "utils/stpd/device/shared_debug.h"
#include "utils/stpd/contexts/context.h"
#include "utils/stpd/contexts/relay.h"
#include "utils/stpd/contexts/roster.h"
#include "libstp/engine/wire/hello.h"
#include "libstp/engine/wire/stream.h"
#include "utils/stpd/net/blocks.h"
#include "utils/stpd/net/qp1_sender.h"
#include "utils/stpd/net/udp_group.h"
#include "utils/stpd/rdma_cm/rdma_cm.h"
#include "utils/stpd/counters/totals.h"
#include "umad.h"
#include "utils/stpd/device/instance.h"

#define PKEY_FULL_MEMBER 0x8000
#define DELIVERED	 STP_NUM_COUNTERS

#define AT_MAD_CLASS 1

static bool is_management(const struct stp_packet *packet)
{
	return packet->opcode == (STP_WIRE_UD | STP_OP_SEND_ONLY) && packet->qkey == STP_GSI_QKEY;
}

/* What waits there unread has crossed the path, so only the process can be the delay. */
static bool has_unread(u32 qpn)
{
	u32 slot = blocks_slot_of(qpn);

	return udp_group_has_unread(slot) || relay_has_unread(slot);
}

static void answer(const struct stp_flow *flow, const struct stp_hello *query,
		   enum stp_hello_flag verdict)
{
	const struct stp_hello hello = stp_hello_answer(*query, verdict);
	u8 mad[STP_MAD_SIZE];

	stp_hello_build(&hello, mad);
	qp1_send(&flow->destination, &flow->source, mad);
}

/* The sender gives up at this, and in a takeover stpd may get a datagram for a living context. */
static void answer_orphan(const struct stp_flow *flow, const u8 *bytes, u32 size)
{
	struct stp_stream_header header;

	if (!stp_stream_header_parse(&header, bytes, size) ||
	    !roster_has_seen_leave(header.dest_block))
		return;
	answer(flow,
	       &(struct stp_hello){ .source_qpn = header.source_block << STP_QPN_BLOCK_SHIFT,
				    .dest_qpn = header.dest_block << STP_QPN_BLOCK_SHIFT,
				    .cookie = 1,
				    .echo = header.connection,
				    .max_datagram = STP_MIN_STREAM_DATAGRAM },
	       STP_HELLO_ABSENT);
}

/* These return DELIVERED, or the counter of the reason to drop the packet. */
static enum stp_counter forward_hello(const struct stp_datagram *datagram,
				      const struct stp_packet *packet,
				      const struct stp_hello *hello)
{
	const struct stp_flow *flow = &datagram->flow;
	struct context *owner = context_with_qpn(hello->dest_qpn);
	struct stp_notification notification;
	int error;

	if (owner && !instance_serves(owner->instance, &flow->destination, datagram->ifindex))
		return STP_CTR_RX_WRONG_SOURCE;
	if (hello->flags & STP_HELLO_QUERY) {
		if (has_unread(hello->dest_qpn))
			answer(flow, hello, STP_HELLO_ALIVE);
		return DELIVERED;
	}
	if (!owner)
		return STP_CTR_RX_UNKNOWN_QP;
	memset(&notification, 0, sizeof(notification));
	notification.type = STP_NOTIFICATION_MAD;
	notification.source = flow->source;
	notification.destination = flow->destination;
	memcpy(notification.mad, packet->bytes, sizeof(notification.mad));
	error = notifications_offer(&owner->notifications, &notification);
	return error ? relay_drop_reason(error) : DELIVERED;
}

static enum stp_counter forward_to_pma(const struct stp_flow *flow, const struct stp_packet *packet)
{
	u8 reply[STP_MAD_SIZE];

	if (agents_ask_own(NULL, STP_PMA_REMOTE, packet->bytes, reply))
		qp1_send_to(&flow->destination, &flow->source, packet->source_qpn, reply);
	else if (!umad_take_answer(&flow->source, packet->bytes))
		return STP_CTR_RX_UNEXPECTED;
	return DELIVERED;
}

static enum stp_counter deliver_mad(const struct stp_datagram *datagram,
				    const struct stp_packet *packet)
{
	const struct stp_flow *flow = &datagram->flow;
	struct stp_hello hello;

	if (packet->length != STP_MAD_SIZE)
		return packet->length < STP_MAD_SIZE ? STP_CTR_RX_TRUNCATED_MADS
						     : STP_CTR_RX_MALFORMED;
	if (packet->bytes[AT_MAD_CLASS] == STP_PMA_CLASS)
		return forward_to_pma(flow, packet);
	if (stp_hello_parse_mad(&hello, packet))
		return forward_hello(datagram, packet, &hello);
	if (packet->bytes[AT_MAD_CLASS] != STP_CM_CLASS)
		return STP_CTR_RX_UNEXPECTED;
	rdma_cm_receive(&(struct stp_cm_ends){ flow->destination, flow->source, datagram->ifindex },
			packet->bytes);
	return DELIVERED;
}

static enum stp_counter deliver(const struct stp_datagram *datagram, u16 segment, const u8 *bytes,
				u32 size)
{
	const struct stp_flow *flow = &datagram->flow;
	struct stp_packet packet;

	if (!instances_serve(&flow->destination, datagram->ifindex))
		return STP_CTR_RX_WRONG_SOURCE;
	if (size && bytes[0] == STP_OP_STREAM) {
		if (!segment)
			answer_orphan(flow, bytes, size);
		return STP_CTR_RX_UNKNOWN_QP;
	}
	if (!stp_packet_parse(&packet, bytes, size, STP_FRAMING_UDP))
		return STP_CTR_RX_MALFORMED;
	if (!stp_icrc_check(flow, segment, bytes, size))
		return STP_CTR_RX_BAD_ICRC;
	if (packet.dest_qpn != STP_GSI_QPN)
		return STP_CTR_RX_UNKNOWN_QP;
	if (shared_debug_current()->config.link_is_down)
		return STP_CTR_INJECTED_LOSSES;
	shared_debug_note_mad(STP_RECORD_RECEIVED,
			      &(struct stp_origin){ .source = flow->source, flow->destination },
			      &packet, false);
	if ((packet.pkey | PKEY_FULL_MEMBER) != STP_DEFAULT_PKEY)
		return STP_CTR_RX_BAD_PKEY;
	return is_management(&packet) ? deliver_mad(datagram, &packet) : STP_CTR_RX_UNEXPECTED;
}

void qp1_receive(const u8 *bytes, const struct stp_datagram *datagram, u32 socket_drops)
{
	const struct stp_flow *flow = &datagram->flow;
	u32 segment_size = datagram->segment_size ? datagram->segment_size : datagram->length;
	u32 offset = 0;
	u16 segment = 0;

	totals_count(STP_CTR_RX_SOCKET_DROPS, socket_drops);
	if (relay_forward(bytes, datagram))
		return;

	/* An empty datagram is a packet too. */
	do {
		u32 size = stp_min(segment_size, datagram->length - offset);
		enum stp_counter outcome = deliver(datagram, segment++, bytes + offset, size);

		totals_count(STP_CTR_UDP_RX_PACKETS, 1);
		totals_count(STP_CTR_UDP_RX_BYTES, stp_ip_udp_size(&flow->source) + size);
		if (outcome != DELIVERED)
			totals_count(outcome, 1);
		offset += size;
	} while (offset < datagram->length);
}

void qp1_bounce(const struct stp_gid *destination, const u8 *bytes, u32 size)
{
	struct stp_packet packet;

	if (stp_packet_parse(&packet, bytes, size, STP_FRAMING_UDP) && is_management(&packet) &&
	    packet.length == STP_MAD_SIZE && packet.bytes[AT_MAD_CLASS] == STP_CM_CLASS)
		rdma_cm_bounce(destination, packet.bytes);
}

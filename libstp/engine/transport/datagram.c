// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "datagram.h"

#include "libstp/engine/wire/ip.h"
#include "libstp/engine/verbs/qp.h"
#include "libstp/engine/verbs/route_mtu.h"
#include "message.h"
#include "multicast.h"
#include "stages.h"

#define LARGEST_MTU_SHIFT 12

static bool is_aimed_at(const struct stp_qp *qp, const struct stp_send_wqe *wqe)
{
	return qp->route.link && !qp->route.link->is_gone &&
	       qp->attr.dest_qpn == (wqe->ud.qpn & STP_24_BITS) &&
	       !stp_memcmp(&qp->attr.address, &wqe->ud.address, sizeof(wqe->ud.address));
}

static enum stp_aim turn_to(struct stp_qp *qp, const struct stp_send_wqe *wqe)
{
	struct stp_route route;
	int error = stp_host_get_route(qp, &wqe->ud.address, wqe->ud.qpn & STP_24_BITS, &route);

	if (error)
		return error == -EINPROGRESS ? STP_AIM_LATER : STP_AIM_UNREACHABLE;
	stp_qp_set_route(qp, &route);
	qp->attr.address = wqe->ud.address;
	qp->attr.dest_qpn = wqe->ud.qpn & STP_24_BITS;
	qp->engine->tx.has_room = false;
	return STP_AIM_READY;
}

/* A peer's stream cuts a datagram to fit any route, so one that needs it waits for the handshake.
 */
static enum stp_aim aim_long(struct stp_qp *qp, struct stp_work *work)
{
	const struct stp_route *route = &qp->route;
	bool may_be_cut = stp_link_may_be_lossless(route->link) &&
			  !stp_gid_is_multicast(&route->ends.destination);

	if (work->length > route->port_mtu || !may_be_cut)
		work->status = STP_WC_LOC_LEN_ERR;
	else if (route->link->hold_until)
		stp_tx_wait(&qp->engine->tx);
	else
		return STP_AIM_READY;
	return STP_AIM_LATER;
}

enum stp_aim stp_datagram_aim(struct stp_qp *qp, struct stp_work *work)
{
	struct stp_tx *tx = &qp->engine->tx;

	qp->mtu_shift = LARGEST_MTU_SHIFT;
	if (unlikely(!is_aimed_at(qp, &work->wqe))) {
		enum stp_aim aim = tx->batch.count ? STP_AIM_LATER : turn_to(qp, &work->wqe);

		tx->more |= tx->batch.count != 0;
		if (aim != STP_AIM_READY)
			return aim;
	}
	return unlikely(work->length > stp_route_mtu(&qp->route)) ? aim_long(qp, work)
								  : STP_AIM_READY;
}

void stp_datagram_describe(const struct stp_qp *qp, const struct stp_work *work,
			   struct stp_packet *packet)
{
	const u32 use_own_qkey = 1U << 31;

	packet->qkey = work->wqe.ud.qkey & use_own_qkey ? qp->attr.qkey : work->wqe.ud.qkey;
	packet->source_qpn = qp->qpn;
}

/* RoCEv2 puts the IP header in the GRH area: IPv4 at its end. */
static void put_grh(u8 grh[STP_GRH_SIZE], const struct stp_packet *packet)
{
	u32 unused = stp_gid_is_ipv4(&packet->origin->source) ? STP_GRH_SIZE - STP_IPV4_SIZE : 0;

	stp_memset(grh, 0, unused);
	stp_ip_header_build(grh + unused, packet->origin, STP_UDP_SIZE + stp_packet_size(packet));
}

static enum stp_verdict land(struct stp_qp *qp, const struct stp_packet *packet)
{
	const struct stp_buffer *buffer = &qp->responder.receive.buffer;
	enum stp_verdict verdict = stp_receive_claim(qp, STP_GRH_SIZE + packet->length);
	u8 grh[STP_GRH_SIZE];

	if (verdict)
		return verdict;
	put_grh(grh, packet);
	if (!stp_buffer_allows(qp, buffer, STP_GRH_SIZE + packet->length) ||
	    stp_buffer_write(qp, buffer, 0, grh, sizeof(grh)) ||
	    stp_buffer_place(qp, buffer, STP_GRH_SIZE, packet))
		return STP_BAD_RECEIVE;
	return STP_ACCEPTED;
}

static void complete(struct stp_qp *qp, const struct stp_packet *packet)
{
	struct stp_arrival arrival = { packet->traits, STP_GRH_SIZE + packet->length,
				       packet->immediate, packet->solicited };
	struct stp_cqe cqe = {
		.wr_id = qp->responder.receive.wr_id,
		.flags = STP_WC_GRH,
		.ip_version = stp_gid_is_ipv4(&packet->origin->source) ? 4 : 6,
		.source_qpn = packet->source_qpn,
	};

	qp->responder.has_receive = false;
	stp_receive_complete(qp, &cqe, &arrival);
}

static void take_datagram(struct stp_qp *qp, const struct stp_packet *packet)
{
	enum stp_verdict verdict;

	if (unlikely(packet->qkey != qp->attr.qkey)) {
		stp_explain_drop(qp, STP_WRONG_QKEY, packet);
		stp_count(qp->engine, STP_CTR_RX_BAD_QKEY, 1);
		return;
	}
	if (unlikely(packet->length > 1U << LARGEST_MTU_SHIFT ||
		     packet->form != STP_PAYLOAD_BYTES)) {
		stp_count(qp->engine, STP_CTR_RX_MALFORMED, 1);
		return;
	}
	verdict = land(qp, packet);
	if (likely(verdict == STP_ACCEPTED))
		complete(qp, packet);
	else
		stp_message_drop(qp, verdict, packet);
}

static void take_datagrams(struct stp_qp *qp, struct stp_batch *batch)
{
	stp_batch_consume(qp, batch, take_datagram);
}

const struct stp_stage stp_ud_responder_stage = { STP_STAGE_UD_RESPONDER, STP_IS_REQUEST,
						  take_datagrams };

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Everything that comes from the network passes here: streams, Hellos and plain RoCEv2. */
#include "libstp/engine/transport/run.h"
#include "libstp/engine/verbs/qp.h"
#include "peer.h"

#define CNP_INTERVAL (50 * STP_USEC)
#define CNP_SIZE     16
#define BTH_BECN     (1U << 30) /* in the word of the QP number */

void stp_peers_deliver(struct stp_peers *peers)
{
	u32 count = peers->num_packets;

	if (!count)
		return;
	peers->num_packets = 0;
	peers->runs++;
	peers->latest_qpn = peers->packets[count - 1].dest_qpn;
	stp_engine_receive(peers->engine, peers->packets, count);
}

void stp_peers_set_origin(struct stp_peers *peers, const struct stp_flow *flow)
{
	peers->runs++;
	peers->origin = (struct stp_origin){
		.source = flow->source,
		.destination = flow->destination,
		.traffic_class = flow->traffic_class,
		.hop_limit = flow->hop_limit,
	};
}

/* The peer of the connected QP that a plain packet is rightly for, or NULL. */
static struct stp_peer *peer_of_packet(struct stp_peers *peers, const struct stp_packet *packet,
				       struct stp_qp **qp)
{
	*qp = stp_engine_find_qp(peers->engine, packet->dest_qpn);
	if (!*qp || (*qp)->type != STP_QP_RC || !(*qp)->route.link ||
	    !stp_qp_is_from_peer(*qp, &peers->origin) || stp_link_is_local((*qp)->route.link))
		return NULL;
	return stp_container_of((*qp)->route.link, struct stp_peer, link);
}

static void notify_congestion(struct stp_peers *peers, const struct stp_packet *marked)
{
	static const u8 reserved[CNP_SIZE];
	struct stp_qp *qp;
	struct stp_peer *peer = peer_of_packet(peers, marked, &qp);

	stp_count(peers->engine, STP_CTR_ECN_MARKS, 1);
	if (!peer || peers->engine->now - peer->notified_at < CNP_INTERVAL)
		return;
	peer->notified_at = peers->engine->now;
	stp_count(peers->engine, STP_CTR_CNPS_SENT, 1);
	stp_peer_send_plain(peer, &(struct stp_packet){ .traits = stp_opcodes[STP_OP_CNP].traits,
							.opcode = STP_OP_CNP,
							.dest_qpn = qp->attr.dest_qpn | BTH_BECN,
							.length = CNP_SIZE,
							.bytes = reserved });
}

static void take_cnp(struct stp_peers *peers, const struct stp_packet *cnp)
{
	struct stp_qp *qp;
	struct stp_peer *peer = peer_of_packet(peers, cnp, &qp);

	stp_count(peers->engine, peer ? STP_CTR_CNPS_RECEIVED : STP_CTR_RX_UNEXPECTED, 1);
	if (peer)
		stp_bound_shrink(&peer->link.bound, peers->engine->now);
}

static bool is_hello(const struct stp_packet *packet, struct stp_hello *hello)
{
	if (packet->opcode == STP_OP_HELLO)
		return packet->length >= STP_HELLO_SIZE && stp_hello_parse(hello, packet->bytes);
	return packet->dest_qpn == STP_GSI_QPN && stp_hello_parse_mad(hello, packet);
}

static bool has_right_icrc(const struct stp_run *run, u32 index, const u8 *data, u32 size)
{
	/* Merging packets into a run loses all their identifications but the first. */
	if (run->knows_ip_id && !index)
		return stp_icrc_check_exact(&run->flow, run->ip_id, data, size);
	return stp_icrc_check(&run->flow, run->ip_id + index, data, size);
}

static void take_plain(struct stp_peers *peers, const struct stp_run *run, u32 index)
{
	const u8 *data = run->data + (size_t)index * run->segment_size;
	u32 size = stp_run_segment_length(run, index);
	struct stp_packet *packet;
	struct stp_hello hello;

	if (unlikely(peers->origin.link || peers->num_packets == STP_BURST_PACKETS)) {
		stp_peers_deliver(peers);
		stp_peers_set_origin(peers, &run->flow);
	}
	packet = &peers->packets[peers->num_packets];
	packet->origin = &peers->origin;
	if (unlikely(!stp_packet_parse(packet, data, size, STP_FRAMING_UDP))) {
		stp_count(peers->engine, STP_CTR_RX_MALFORMED, 1);
	} else if (unlikely(!has_right_icrc(run, index, data, size))) {
		stp_count(peers->engine, STP_CTR_RX_BAD_ICRC, 1);
	} else if (unlikely(packet->opcode == STP_OP_CNP)) {
		take_cnp(peers, packet);
	} else if (unlikely(is_hello(packet, &hello))) {
		stp_peers_deliver(peers);
		stp_peers_receive_hello(peers, &peers->origin, &hello);
	} else {
		if (unlikely((run->flow.traffic_class & STP_ECN_MARKED) == STP_ECN_MARKED))
			notify_congestion(peers, packet);
		peers->num_packets++;
	}
}

static void count_run(struct stp_peers *peers, const struct stp_run *run, u32 count)
{
	struct stp_counters *tally = stp_run_tally(peers->engine, peers->latest_qpn);

	stp_counter_add(tally, STP_CTR_UDP_RX_PACKETS, count);
	stp_counter_add(tally, STP_CTR_UDP_RX_BYTES,
			run->length + count * stp_ip_udp_size(&run->flow.source));
}

void stp_peers_receive(struct stp_peers *peers, const struct stp_run *run)
{
	u32 count = stp_run_count(run);

	peers->latest_qpn = 0;
	peers->is_unstaged = run->is_unstaged;
	stp_peers_set_origin(peers, &run->flow);
	if (!peers->prediction.count)
		peers->predictions -= peers->predictions != 0;
	for (u32 i = 0; i < count; i++) {
		if (likely(run->length &&
			   run->data[(size_t)i * run->segment_size] == STP_OP_STREAM)) {
			stp_peer_take_datagram(peers, run, i);
		} else {
			stp_prediction_undo(peers, run, i);
			take_plain(peers, run, i);
		}
	}
	stp_peers_deliver(peers);
	peers->prediction.count = 0;
	count_run(peers, run, count);
}

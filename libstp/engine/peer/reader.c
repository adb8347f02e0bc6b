// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Reads the frames of a stream, which comes in order but cut anywhere. A payload that is cut goes
 * to the program's memory piece by piece, but for its tail, so that it is copied no more often than
 * a whole one. Its QP then meets the packet as usual, and lands the tail.
 */
#include "libstp/engine/verbs/qp.h"
#include "peer.h"

void stp_reader_reset(struct stp_reader *reader)
{
	stp_host_free(reader->buffer);
	reader->buffer = NULL;
	reader->mode = STP_READER_HEADERS;
	reader->done = 0;
}

bool stp_frame_parse(struct stp_peer *peer, const u8 *frame, struct stp_packet *packet)
{
	u32 size = stp_frame_header_size(frame) - STP_FRAME_PREFIX_SIZE +
		   stp_frame_payload_size(frame);

	packet->origin = &peer->peers->origin;
	return stp_packet_parse(packet, frame + STP_FRAME_PREFIX_SIZE, size, STP_FRAMING_BARE);
}

/* The packets that are gathered share one origin, which a datagram's receiver sees in its GRH. */
static struct stp_packet *next_packet(struct stp_peer *peer, const u8 *frame)
{
	struct stp_peers *peers = peer->peers;
	struct stp_origin *origin = &peers->origin;
	u8 path_mtu = frame[STP_FRAME_AT_MTU] & STP_FRAME_MTU_MASK;

	if (unlikely(origin->link != &peer->link || origin->traffic_class != frame[2] ||
		     origin->hop_limit != frame[3] || origin->path_mtu != path_mtu ||
		     peers->num_packets == STP_BURST_PACKETS)) {
		stp_peers_deliver(peers);
		origin->link = &peer->link;
		origin->traffic_class = frame[2];
		origin->hop_limit = frame[3];
		origin->path_mtu = path_mtu;
	}
	return &peers->packets[peers->num_packets];
}

/* Counts the frame by its mark. Returns whether it is to be dropped. */
static bool take_mark(struct stp_peer *peer, const u8 *frame)
{
	if (likely(frame[STP_FRAME_AT_MARK] == STP_FRAME_SHORT))
		return false;
	if (frame[STP_FRAME_AT_MARK] == STP_FRAME_LONG) {
		stp_count(peer->engine, STP_CTR_SCHEDULED_TRANSFERS,
			  !!(stp_opcodes[frame[STP_FRAME_PREFIX_SIZE]].traits & STP_IS_LAST));
		return false;
	}
	stp_count(peer->engine, STP_CTR_RX_BAD_ICRC, frame[STP_FRAME_AT_MARK] == STP_FRAME_SPOILED);
	stp_count(peer->engine, STP_CTR_RX_MALFORMED, frame[STP_FRAME_AT_MARK] > STP_FRAME_SPOILED);
	return true;
}

static struct stp_qp *locate(struct stp_peer *peer)
{
	struct stp_reader *reader = &peer->rx.reader;
	struct stp_qp *qp;

	next_packet(peer, reader->headers);
	stp_peers_deliver(peer->peers);
	qp = stp_engine_find_qp(peer->engine, reader->packet.dest_qpn);
	if (!qp || !stp_target_find(qp, &reader->packet, &reader->target))
		return NULL;
	reader->run = peer->peers->runs;
	return qp;
}

/*
 * Between two runs the engine may have done anything to the QP. A packet that came outside the
 * stream may have taken the receive in which this one has begun to land.
 */
struct stp_qp *stp_reader_locate(struct stp_peer *peer)
{
	struct stp_reader *reader = &peer->rx.reader;
	struct stp_qp *qp;

	if (reader->run == peer->peers->runs && !peer->peers->num_packets)
		return reader->target.qp;
	qp = locate(peer);
	if (qp && qp->epoch == reader->qp_epoch)
		return qp;
	reader->mode = STP_READER_SKIPPING;
	reader->packet.form = STP_PAYLOAD_LOST;
	return NULL;
}

static void begin_payload(struct stp_peer *peer)
{
	struct stp_reader *reader = &peer->rx.reader;
	struct stp_qp *qp;

	reader->done = 0;
	reader->mode = STP_READER_SKIPPING;
	reader->is_dropped = take_mark(peer, reader->headers);
	reader->is_long = reader->headers[STP_FRAME_AT_MARK] == STP_FRAME_LONG;
	if (reader->is_dropped)
		return;
	qp = reader->packet.length > STP_TAIL_SIZE ? locate(peer) : NULL;
	if (qp) {
		reader->mode = STP_READER_PLACING;
		reader->qp_epoch = qp->epoch;
		reader->packet.form = STP_PAYLOAD_PLACED;
		return;
	}
	if (reader->packet.length > sizeof(reader->tail))
		reader->buffer = stp_host_alloc(reader->packet.length);
	if (reader->buffer || reader->packet.length <= sizeof(reader->tail))
		reader->mode = STP_READER_BUFFERING;
	else
		reader->packet.form = STP_PAYLOAD_LOST;
}

static void end_frame(struct stp_peer *peer)
{
	struct stp_reader *reader = &peer->rx.reader;

	if (reader->mode == STP_READER_PLACING)
		stp_reader_locate(peer);
	if (!reader->is_dropped) {
		reader->packet.bytes = reader->buffer ? reader->buffer : reader->tail;
		*next_packet(peer, reader->headers) = reader->packet;
		peer->peers->num_packets++;
		stp_peers_deliver(peer->peers);
	}
	stp_reader_reset(reader);
}

static void place(struct stp_peer *peer, const u8 *bytes, u32 length)
{
	struct stp_reader *reader = &peer->rx.reader;
	u32 tail_start = reader->packet.length - STP_TAIL_SIZE;
	u32 body = stp_min(length, stp_excess(tail_start, reader->done));
	const struct stp_qp *qp = stp_reader_locate(peer);

	if (body < length)
		stp_memcpy(reader->tail + (reader->done + body - tail_start), bytes + body,
			   length - body);
	if (!qp || !body)
		return;
	peer->peers->latest_qpn = qp->qpn;
	stp_counter_add(qp->tally,
			peer->peers->is_unstaged ? STP_CTR_PLACED_BYTES : STP_CTR_COPIED_BYTES,
			body);
	if (unlikely(stp_buffer_write(qp, &reader->target.buffer,
				      reader->target.offset + reader->done, bytes, body))) {
		reader->mode = STP_READER_SKIPPING;
		reader->packet.form = STP_PAYLOAD_FAULTED;
	}
}

static void move_on(struct stp_peer *peer, u32 length)
{
	struct stp_reader *reader = &peer->rx.reader;

	reader->done += length;
	if (reader->done == reader->packet.length)
		end_frame(peer);
}

/* These return how many bytes they have taken. */
static u32 take_payload(struct stp_peer *peer, const u8 *bytes, u32 length)
{
	struct stp_reader *reader = &peer->rx.reader;

	length = stp_min(length, reader->packet.length - reader->done);
	if (likely(reader->mode == STP_READER_PLACING))
		place(peer, bytes, length);
	else if (reader->mode == STP_READER_BUFFERING)
		stp_memcpy((reader->buffer ? reader->buffer : reader->tail) + reader->done, bytes,
			   length);
	move_on(peer, length);
	return length;
}

/* Zero means that they are not the headers of a frame. */
static u32 take_headers(struct stp_peer *peer, const u8 *bytes, u32 length)
{
	struct stp_reader *reader = &peer->rx.reader;
	u32 size = reader->done < STP_FRAME_LEAD ? STP_FRAME_LEAD
						 : stp_frame_header_size(reader->headers);

	length = stp_min(length, stp_excess(size, reader->done));
	stp_memcpy(reader->headers + reader->done, bytes, length);
	reader->done += length;
	if (!length || reader->done < size || size == STP_FRAME_LEAD)
		return length;
	if (!stp_frame_parse(peer, reader->headers, &reader->packet))
		return 0;
	begin_payload(peer);
	move_on(peer, 0);
	return length;
}

static u32 take_frame(struct stp_peer *peer, const u8 *frame, u32 length)
{
	u32 header_size = length >= STP_FRAME_LEAD ? stp_frame_header_size(frame) : 0;

	if (!header_size || header_size + stp_frame_payload_size(frame) > length)
		return take_headers(peer, frame, length);
	if (unlikely(!stp_frame_parse(peer, frame, next_packet(peer, frame))))
		return 0;
	peer->peers->num_packets += !take_mark(peer, frame);
	return header_size + stp_frame_payload_size(frame);
}

bool stp_reader_take(struct stp_peer *peer, const u8 *bytes, u32 length)
{
	const struct stp_reader *reader = &peer->rx.reader;

	while (length) {
		u32 taken;

		if (reader->mode != STP_READER_HEADERS)
			taken = take_payload(peer, bytes, length);
		else if (reader->done)
			taken = take_headers(peer, bytes, length);
		else
			taken = take_frame(peer, bytes, length);
		if (unlikely(!taken))
			return false;
		bytes += taken;
		length -= taken;
	}
	return true;
}

bool stp_reader_take_void(struct stp_peer *peer, u32 length)
{
	struct stp_reader *reader = &peer->rx.reader;

	if (reader->mode == STP_READER_HEADERS || length > reader->packet.length - reader->done)
		return false;
	reader->mode = STP_READER_SKIPPING;
	reader->packet.form = STP_PAYLOAD_LOST;
	move_on(peer, length);
	return true;
}

/* They never reach the tail. */
void stp_reader_take_placed(struct stp_peer *peer, u32 length)
{
	struct stp_reader *reader = &peer->rx.reader;

	if (unlikely(reader->mode == STP_READER_BUFFERING)) {
		reader->mode = STP_READER_SKIPPING;
		reader->packet.form = STP_PAYLOAD_LOST;
	}
	stp_count(peer->engine, STP_CTR_PLACED_BYTES, length);
	reader->done += length;
}

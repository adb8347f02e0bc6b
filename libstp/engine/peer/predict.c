// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Landing long messages in place. The head of a run tells where the payload of its datagrams should
 * belong, and the host puts it there as it receives them. Only the memory of a packet whose headers
 * have been checked is ever offered, so a datagram that proves to be something else has harmed
 * nothing that the right bytes will not overwrite. Its bytes are then moved back.
 */
#include "libstp/engine/verbs/qp.h"
#include "peer.h"

/* For a shorter run, a copy costs less than scattering. */
#define LEAST_PREDICTED (8 * 1024)

/* Each gives how much of the payload is to come before its tail, and where that belongs. */
static u32 find_started(struct stp_peer *peer, struct stp_target *target)
{
	const struct stp_reader *reader = &peer->rx.reader;

	if (!reader->is_long || !stp_reader_locate(peer))
		return 0;
	*target = reader->target;
	target->offset += reader->done;
	return stp_excess(reader->packet.length - STP_TAIL_SIZE, reader->done);
}

static u32 find_new(struct stp_peer *peer, const struct stp_run *run,
		    const struct stp_stream_header *header, struct stp_target *target)
{
	u32 start = stp_stream_header_size(header), head = stp_min(run->segment_size, STP_RUN_HEAD);
	const u8 *frame = run->data + start;
	struct stp_packet packet;
	struct stp_qp *qp;

	if (!(header->flags & STP_STREAM_CHECKED) || start + STP_MAX_FRAME_HEADERS > head ||
	    !stp_frame_header_size(frame) ||
	    header->word !=
		    stp_stream_header_crc(run->data, start, frame, stp_frame_header_size(frame)) ||
	    frame[STP_FRAME_AT_MARK] != STP_FRAME_LONG || !stp_frame_parse(peer, frame, &packet))
		return 0;
	peer->peers->origin.link = &peer->link;
	qp = stp_engine_find_qp(peer->engine, packet.dest_qpn);
	if (!qp || !stp_target_find(qp, &packet, target))
		return 0;
	return stp_excess(packet.length, STP_TAIL_SIZE);
}

static void plan_parts(struct stp_prediction *prediction, const struct stp_run *run, u32 at,
		       u32 room)
{
	u32 offset = 0, i;

	for (i = 0; i < STP_BURST_PACKETS && i * run->segment_size < run->length; i++) {
		u32 length = stp_min(
			stp_excess(stp_run_segment_length(run, i), at + STP_STREAM_CRC_SIZE),
			room - offset);

		if (!length)
			break;
		prediction->parts[i].at = at;
		prediction->parts[i].length = length;
		prediction->parts[i].offset = offset;
		offset += length;
		at = STP_STREAM_HEADER_SIZE;
	}
	prediction->count = i;
}

/* Fills `spans` with the memory of one datagram's part, and returns their number. */
static u32 slice(const struct stp_prediction *prediction, u32 index, struct stp_span *spans)
{
	u32 offset = prediction->parts[index].offset, length = prediction->parts[index].length;
	u32 count = 0;

	for (const struct stp_span *span = prediction->spans; length; span++) {
		if (offset < span->length) {
			spans[count] = *span;
			spans[count].address += offset;
			spans[count].length = stp_min(length, span->length - offset);
			length -= spans[count++].length;
		}
		offset = stp_excess(offset, span->length);
	}
	return count;
}

static struct stp_span within(const struct stp_run *run, u32 from, u32 to)
{
	return (struct stp_span){ .address = (uintptr_t)run->data + from, .length = to - from };
}

static u32 lay_out(struct stp_peers *peers, const struct stp_run *run)
{
	const struct stp_prediction *prediction = &peers->prediction;
	u32 count = 0, from = 0;

	for (u32 i = 0; i < prediction->count; i++) {
		u32 at = i * run->segment_size + prediction->parts[i].at;

		peers->layout[count++] = within(run, from, at);
		count += slice(prediction, i, peers->layout + count);
		from = at + prediction->parts[i].length;
	}
	peers->layout[count] = within(run, from, run->length);
	return count + 1;
}

u32 stp_peers_predict(struct stp_peers *peers, const struct stp_run *run)
{
	struct stp_prediction *prediction = &peers->prediction;
	struct stp_stream_header header;
	struct stp_peer_key key;
	struct stp_target target;
	struct stp_peer *peer;
	u32 at, room = 0;
	int count;

	prediction->count = 0;
	stp_peers_set_origin(peers, &run->flow);
	if (run->length < LEAST_PREDICTED ||
	    run->length > STP_BURST_BYTES + STP_UDP_SIZE + STP_IPV4_SIZE ||
	    !stp_stream_header_parse(&header, run->data, stp_min(run->segment_size, STP_RUN_HEAD)))
		return 0;
	key = stp_peer_key_from(&peers->origin, header.dest_block, header.source_block);
	peer = stp_peer_find(peers, &key);
	if (!peer || peer->state != STP_PEER_AGREED || header.connection != peer->connection ||
	    header.offset != (u32)peer->rx.arrived || peer->rx.early.count)
		return 0;
	at = stp_stream_header_size(&header);
	if (peer->rx.reader.mode == STP_READER_PLACING) {
		room = find_started(peer, &target);
	} else if (peer->rx.reader.mode == STP_READER_HEADERS && !peer->rx.reader.done) {
		room = find_new(peer, run, &header, &target);
		at += room ? stp_frame_header_size(run->data + at) : 0;
	}
	count = room ? stp_buffer_map(target.qp, &target.buffer, target.offset, room,
				      prediction->spans)
		     : 0;
	if (count <= 0)
		return 0;
	prediction->peer = peer;
	plan_parts(prediction, run, at, room);
	return prediction->count ? lay_out(peers, run) : 0;
}

static bool has_right_crc(struct stp_peers *peers, const u8 *data, u32 size, u32 index)
{
	const struct stp_prediction *prediction = &peers->prediction;
	u32 at = prediction->parts[index].at, past = at + prediction->parts[index].length;
	u32 count = slice(prediction, index, peers->layout), crc = stp_host_crc32c(~0U, data, at);

	for (u32 i = 0; i < count; i++)
		if (stp_host_crc32c_span(&crc, &peers->layout[i]))
			return false;
	size -= STP_STREAM_CRC_SIZE;
	if (past < size)
		crc = stp_host_crc32c(crc, data + past, size - past);
	return ~crc == stp_get_be(data + size, STP_STREAM_CRC_SIZE);
}

/* If something else has written there meanwhile the datagram is lost, and its repair is copied. */
bool stp_prediction_holds(struct stp_peers *peers, const struct stp_run *run, u32 index,
			  const struct stp_peer *peer, const struct stp_stream_header *header)
{
	if (peer != peers->prediction.peer || header->connection != peer->connection ||
	    header->offset != (u32)peer->rx.arrived ||
	    header->flags & (STP_STREAM_VOID | STP_STREAM_PADDED))
		return false;
	return !peer->handshake.has_crc ||
	       has_right_crc(peers, run->data + (size_t)index * run->segment_size,
			     stp_run_segment_length(run, index), index);
}

void stp_prediction_undo(struct stp_peers *peers, const struct stp_run *run, u32 index)
{
	struct stp_prediction *prediction = &peers->prediction;

	for (u32 i = index; i < prediction->count; i++) {
		u8 *to = run->data + (size_t)i * run->segment_size + prediction->parts[i].at;
		u32 count = slice(prediction, i, peers->layout);

		for (u32 n = 0; n < count; to += peers->layout[n++].length)
			if (stp_host_read(&peers->layout[n], to))
				stp_memset(to, 0, peers->layout[n].length);
	}
	prediction->count = stp_min(prediction->count, index);
}

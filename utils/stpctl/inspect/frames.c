// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "frames.h"

#include <string.h>

#include "libstp/engine/wire/icrc.h"
#include "libstp/engine/wire/ip.h"
#include "libstp/engine/verbs/tx.h"

#define PCAP_NANOSECONDS 0xa1b23c4d
#define LINKTYPE_RAW	 101
#define LARGEST_FRAME	 (STP_IPV6_SIZE + UINT16_MAX)
#define SOURCE_PORT	 49152
#define USUAL_HOP_LIMIT	 64
#define LONG_DATA_PIECE	 32768

void frames_begin(FILE *file)
{
	const struct {
		u32 magic;
		u16 major, minor;
		u32 unused[2];
		u32 snap_length, link_type;
	} header = { PCAP_NANOSECONDS, 2, 4, {}, LARGEST_FRAME, LINKTYPE_RAW };

	(void)fwrite(&header, sizeof(header), 1, file);
}

static void put_udp_header(u8 *udp, const struct stp_origin *ends, u32 length)
{
	u32 skipped = stp_gid_is_ipv4(&ends->source) ? 12 : 0;
	u32 sum = STP_IP_PROTOCOL_UDP + length;

	stp_put_be(udp, 2, SOURCE_PORT);
	stp_put_be(udp + 2, 2, STP_ROCE_PORT);
	stp_put_be(udp + 4, 2, length);
	stp_put_be(udp + 6, 2, 0);
	sum = stp_ip_sum(sum, ends->source.raw + skipped, sizeof(ends->source) - skipped);
	sum = stp_ip_sum(sum, ends->destination.raw + skipped, sizeof(ends->source) - skipped);
	stp_put_be(udp + 6, 2, stp_ip_checksum(stp_ip_sum(sum, udp, length)) ?: UINT16_MAX);
}

static void seal(const struct stp_packet_record *about, u8 *data, u32 size)
{
	struct stp_flow flow = {
		about->source, about->destination, SOURCE_PORT, STP_ROCE_PORT, 0, 0
	};

	stp_icrc_store(&flow, 0, data, size);
	if (about->is_spoiled)
		stp_icrc_spoil(&flow, 0, data, size);
}

static void write_frame(FILE *file, const struct sighting *sighting,
			const struct stp_packet *packet, u32 kept)
{
	static u8 frame[LARGEST_FRAME];
	const struct stp_packet_record *about = &sighting->record->packet;
	struct stp_origin ends = { 0,
				   about->source,
				   about->destination,
				   about->traffic_class,
				   about->hop_limit ?: USUAL_HOP_LIMIT,
				   0,
				   NULL };
	u32 outer = stp_ip_udp_size(&ends.source), size = stp_packet_size(packet), header_size;
	u32 entry[] = { sighting->wall_time / STP_SEC, sighting->wall_time % STP_SEC, outer + size,
			outer + size };
	u8 *data = frame + outer;

	if (size > STP_BURST_BYTES)
		return;
	header_size = stp_packet_build(packet, data);
	memcpy(data + header_size, packet->bytes, kept);
	memset(data + header_size + kept, 0, size - header_size - kept);
	seal(about, data, size);
	put_udp_header(data - STP_UDP_SIZE, &ends, STP_UDP_SIZE + size);
	stp_ip_header_build(frame, &ends, STP_UDP_SIZE + size);
	if (kept < packet->length)
		entry[2] = outer + header_size + kept;
	(void)fwrite(entry, sizeof(entry), 1, file);
	(void)fwrite(frame, entry[2], 1, file);
}

/* That of one MTU of a longer packet. */
static u8 opcode_of_piece(const struct stp_packet *whole, bool is_first, bool is_last)
{
	const u32 at_end = STP_IS_LAST | STP_HAS_IMMEDIATE | STP_HAS_IETH;
	const u32 telling = STP_CLASS_MASK | STP_KIND_MASK | STP_IS_FIRST | at_end;
	u32 wanted =
		whole->traits & telling & ~(is_first ? 0 : STP_IS_FIRST) & ~(is_last ? 0 : at_end);
	u8 opcode = whole->opcode & STP_WIRE_TRANSPORT_MASK;

	for (u32 i = 0; i <= (u8)~STP_WIRE_TRANSPORT_MASK; i++)
		if ((stp_opcodes[opcode + i].traits & telling) == wanted)
			return opcode + i;
	return whole->opcode;
}

static struct stp_packet piece_of(const struct stp_packet *whole, u32 offset, u32 most)
{
	struct stp_packet piece = *whole;
	bool is_last = whole->length - offset <= most;

	piece.length = stp_min(whole->length - offset, most);
	if (whole->traits & STP_IS_LONG) {
		piece.lth.offset += offset;
		return piece;
	}
	piece.opcode = opcode_of_piece(whole, !offset, is_last);
	piece.traits = stp_opcodes[piece.opcode].traits;
	piece.psn += offset / most;
	piece.ack_request &= is_last;
	piece.solicited &= is_last;
	return piece;
}

void frames_write(FILE *file, const struct sighting *sighting)
{
	const struct stp_packet_record *about = &sighting->record->packet;
	const struct stp_packet *whole = &sighting->packet;
	u32 most = whole->traits & STP_IS_LONG ? LONG_DATA_PIECE
					       : 1U << stp_min(stp_max(about->mtu_shift, 8), 12);

	if (whole->length <= most || whole->traits & STP_HAS_DETH) {
		write_frame(file, sighting, whole, about->kept);
		return;
	}
	for (u32 offset = 0; offset < whole->length; offset += most) {
		struct stp_packet piece = piece_of(whole, offset, most);

		piece.bytes += stp_min(offset, about->kept);
		write_frame(file, sighting, &piece,
			    stp_min(stp_excess(about->kept, offset), piece.length));
	}
}

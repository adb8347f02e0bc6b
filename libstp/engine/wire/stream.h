/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The datagrams of wire version 2. Each carries a stretch of the byte stream from one peer to
 * another, and the stream is a row of frames, each of which holds one packet of any QP.
 * docs/protocol.md has the layout.
 */
#ifndef STP_ENGINE_WIRE_STREAM_H
#define STP_ENGINE_WIRE_STREAM_H

#include "packet.h"

enum stp_stream_size {
	STP_STREAM_HEADER_SIZE = 24,
	STP_STREAM_CRC_SIZE = 4,
	STP_STREAM_OVERHEAD = STP_STREAM_HEADER_SIZE + STP_STREAM_CRC_SIZE,
	STP_REPORT_SIZE = 20,
	STP_RANGE_SIZE = 8,
	STP_STREAM_WORD_SIZE = 4, /* of the section that VOID or CHECKED adds */
	STP_FRAME_PREFIX_SIZE = 4,
	STP_MAX_FRAME_HEADERS = STP_FRAME_PREFIX_SIZE + STP_MAX_HEADERS,

	STP_MIN_STREAM_DATAGRAM = 256,
	STP_MAX_STREAM_DATAGRAM = 16376, /* four fill an offloaded send */
};

enum stp_stream_flag {
	STP_STREAM_CLEAR_TO_SEND = 1 << 0,   /* it has a report, which holds the grant */
	STP_STREAM_REQUEST_TO_SEND = 1 << 1, /* its sender has more waiting */
	STP_STREAM_VOID = 1 << 2,	     /* it stands for payload that has been withdrawn */
	STP_STREAM_CHECKED = 1 << 3, /* its headers and its first frame's have a CRC of their own */
	STP_STREAM_PADDED = 1 << 4,  /* it probes the path's MTU, and its payload means nothing */
	STP_STREAM_RESERVED = 3 << 5,
	STP_STREAM_ACK_REQUEST = 1 << 7,
};

/* What the receiver of a stream knows. Counts and numbers wrap at their width on the wire. */
struct stp_stream_report {
	u32 highest_number;
	u32 window;	 /* so many bytes from `arrived` on may be sent */
	u32 idle_window; /* what is left of that after a pause */
	u64 delay;	 /* since the highest number came */
	u16 serial;
	u16 marks;	   /* datagrams that came with ECN's Congestion Experienced */
	u16 padded_number; /* of the latest padded datagram */
	u8 duplicates;
	u8 num_ranges; /* received beyond `arrived` */
	const u8 *ranges;
};

struct stp_stream_header {
	u32 dest_block; /* of QP numbers */
	u32 source_block;
	u32 number;
	u32 connection;
	u32 offset;
	u32 arrived; /* in the stream that flows the other way */
	u32 word;    /* the length that VOID stands for, or the CRC of CHECKED */
	u8 flags;
	struct stp_stream_report report;
};

/* With its sections. */
static inline u32 stp_stream_header_size(const struct stp_stream_header *header)
{
	u32 size = STP_STREAM_HEADER_SIZE;

	if (header->flags & STP_STREAM_CLEAR_TO_SEND)
		size += STP_REPORT_SIZE + header->report.num_ranges * STP_RANGE_SIZE;
	if (header->flags & (STP_STREAM_VOID | STP_STREAM_CHECKED))
		size += STP_STREAM_WORD_SIZE;
	return size;
}

#define STP_STREAM_AT_FLAGS 8

static inline bool stp_stream_has_sections(const u8 header[STP_STREAM_HEADER_SIZE])
{
	return header[STP_STREAM_AT_FLAGS] &
	       (STP_STREAM_CLEAR_TO_SEND | STP_STREAM_VOID | STP_STREAM_CHECKED);
}

/* Returns false unless the first `size` bytes hold a whole, well-formed header. */
bool stp_stream_header_parse(struct stp_stream_header *header, const u8 *data, u32 size);
void stp_stream_header_build(const struct stp_stream_header *header, u8 *data);

/* The CRC that CHECKED carries, for a datagram whose first frame has `frame_headers`. */
u32 stp_stream_header_crc(const u8 *data, u32 header_size, const u8 *frame, u32 frame_headers);

/* The full value of an offset that is within 2 GiB of `near`. */
static inline u64 stp_offset_expand(u32 wire, u64 near)
{
	return near + (u64)(s64)(s32)(wire - (u32)near);
}

/* How many bytes at the start of a frame tell the size of its headers. */
#define STP_FRAME_LEAD (STP_FRAME_PREFIX_SIZE + 1)

/* Zero if its opcode is unknown. */
static inline u32 stp_frame_header_size(const u8 frame[STP_FRAME_LEAD])
{
	u32 size = stp_opcodes[frame[STP_FRAME_PREFIX_SIZE]].header_size;

	return size ? STP_FRAME_PREFIX_SIZE + size : 0;
}

static inline u32 stp_frame_payload_size(const u8 frame[STP_FRAME_LEAD])
{
	return stp_get_be(frame, 2);
}

/* A frame's mark lies in the byte of the BTH that has FECN. */
#define STP_FRAME_AT_MARK (STP_FRAME_PREFIX_SIZE + 4)

/* The path MTU of its QP lies in the low bits of the byte that has AckReq. */
#define STP_FRAME_AT_MTU   (STP_FRAME_PREFIX_SIZE + 8)
#define STP_FRAME_MTU_MASK 7

enum stp_frame_mark {
	STP_FRAME_SHORT,
	STP_FRAME_LONG,	     /* part of a long message, which may land in place */
	STP_FRAME_WITHDRAWN, /* to be dropped, as its payload could not be read */
	STP_FRAME_SPOILED,   /* to be dropped and counted, as a fault made on purpose */
};

/* CRC-32C, continued from `crc`, which starts as all ones and is not inverted. From the host. */
u32 stp_host_crc32c(u32 crc, const void *data, u32 size);

#endif

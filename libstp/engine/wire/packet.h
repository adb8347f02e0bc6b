/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A packet with its headers decoded, as it passes through stage lists in either direction. */
#ifndef STP_ENGINE_WIRE_PACKET_H
#define STP_ENGINE_WIRE_PACKET_H

#include "wire.h"

/* What an opcode implies. */
enum stp_trait {
	/* Its class: the stages that take it. */
	STP_IS_REQUEST = 1 << 0,
	STP_IS_RESPONSE = 1 << 1,
	STP_IS_FOR_LINK = 1 << 2, /* and for no QP */
	STP_IS_LONG = 1 << 28,	  /* and so has that header */
	STP_IS_OPENING = 1 << 30,
	STP_CLASS_MASK =
		STP_IS_REQUEST | STP_IS_RESPONSE | STP_IS_FOR_LINK | STP_IS_LONG | STP_IS_OPENING,

	STP_IS_SEND = 1 << 3,
	STP_IS_WRITE = 1 << 4,
	STP_IS_READ = 1 << 5,
	STP_IS_ATOMIC = 1 << 6,
	STP_KIND_MASK = STP_IS_SEND | STP_IS_WRITE | STP_IS_READ | STP_IS_ATOMIC,
	STP_IS_FIRST = 1 << 7,
	STP_IS_LAST = 1 << 8,

	/* Its headers after the BTH, in wire order. */
	STP_HAS_DETH = 1 << 9,
	STP_HAS_FETH = 1 << 29,
	STP_HAS_RETH = 1 << 10,
	STP_HAS_ATOMIC_ETH = 1 << 11,
	STP_HAS_AETH = 1 << 12,
	STP_HAS_ATOMIC_ACK = 1 << 13,
	STP_HAS_IMMEDIATE = 1 << 14,
	STP_HAS_IETH = 1 << 15,
	STP_HAS_PAYLOAD = 1 << 19,

	/* Of one packet, not of its opcode: it is to arrive as damaged. */
	STP_IS_SPOILED = 1 << 21,
};

struct stp_opcode {
	u32 traits; /* zero for an opcode that we do not know */
	u32 header_size;
};

extern const struct stp_opcode stp_opcodes[256];

struct stp_link;

/* Where a packet came from. */
struct stp_origin {
	u64 peer; /* the host's name for a sender on a local link, or zero for the network */
	struct stp_gid source;
	struct stp_gid destination;
	u8 traffic_class;
	u8 hop_limit;
	u8 path_mtu;	       /* the sending QP's, from 1 to 5, or zero if it is not known */
	struct stp_link *link; /* the lossless one that leads back, if it came by such a one */
};

/* Registered memory as the host knows it. */
struct stp_span {
	u64 address;
	void *pages; /* what the host registered with the key; NULL for the device's own memory */
	u32 length;
	u32 key;
};

enum stp_payload_form {
	STP_PAYLOAD_BYTES,     /* at `bytes` */
	STP_PAYLOAD_SPANS,     /* outgoing: in `spans`, to be copied before the link returns */
	STP_PAYLOAD_REFERENCE, /* stays in the sender's `spans` until the receiver pulls it */
	STP_PAYLOAD_PLACED,    /* incoming: has landed but for its tail, which is at `bytes` */
	STP_PAYLOAD_LOST,      /* incoming: withdrawn on its way */
	STP_PAYLOAD_FAULTED,   /* incoming: its place was not there */
};

struct stp_long_header {
	u64 offset;
	u64 limit; /* a request's length, or how far the receiver is ready */
	u32 source_qpn;
	u32 serial;
	u16 round;
	u8 state;
};

/* Only the fields of the headers that the opcode has are valid. */
struct stp_packet {
	u32 traits;
	u8 opcode;
	u8 form;
	bool solicited;
	bool ack_request;
	u32 dest_qpn;
	u32 psn;
	u16 pkey;
	u16 num_spans;
	u32 length; /* of the payload */
	union {
		const u8 *bytes;
		const struct stp_span *spans;
		void *reference; /* incoming: for the host's stp_host_pull() */
	};
	const struct stp_origin *origin;

	u32 rkey;      /* RETH, AtomicETH */
	u32 immediate; /* or the key to invalidate, or the FETH */
	u64 address;
	u64 message_length; /* RETH */
	union {
		struct {
			u32 qkey;
			u32 source_qpn;
		};
		struct {
			u64 swap_or_add;
			u64 compare;
		};
		struct {
			u64 original;
			u32 msn;
			u8 syndrome;
		};
		struct stp_long_header lth;
	};
};

/* What follows the payload: UDP datagrams have padding and an ICRC, lossless links neither. */
enum stp_framing {
	STP_FRAMING_UDP,
	STP_FRAMING_BARE,
};

/*
 * Decodes `size` bytes from the BTH on, reading no more than the headers. Returns false if they
 * are not a well-formed packet. Does not check the ICRC, and leaves `origin` alone.
 */
bool stp_packet_parse(struct stp_packet *packet, const u8 *data, u32 size,
		      enum stp_framing framing);

/* Writes the headers, at most STP_MAX_HEADERS bytes, and returns their size. */
u32 stp_packet_build(const struct stp_packet *packet, u8 *data);

static inline u32 stp_packet_padding(const struct stp_packet *packet)
{
	return -packet->length & 3;
}

static inline u32 stp_packet_header_size(const struct stp_packet *packet)
{
	return stp_opcodes[packet->opcode].header_size;
}

static inline u64 stp_payload_bytes(const struct stp_packet *packets, u32 count)
{
	u64 sum = 0;

	for (u32 i = 0; i < count; i++)
		sum += packets[i].length;
	return sum;
}

/* Its size as a UDP payload. */
static inline u32 stp_packet_size(const struct stp_packet *packet)
{
	return stp_packet_header_size(packet) + packet->length + stp_packet_padding(packet) +
	       STP_ICRC_SIZE;
}

#endif

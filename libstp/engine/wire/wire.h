/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The numbers of the wire format: RoCEv2, and what STP adds to it. See docs/protocol.md. */
#ifndef STP_ENGINE_WIRE_WIRE_H
#define STP_ENGINE_WIRE_WIRE_H

#include "libstp/engine/base/base.h"

#define STP_ROCE_PORT	    4791
#define STP_DEFAULT_PKEY    0xffff
#define STP_IP_PROTOCOL_UDP 17
#define STP_GSI_QPN	    1
#define STP_GSI_QKEY	    0x80010000
#define STP_MULTICAST_QPN   0xffffff
#define STP_24_BITS	    0xffffff
#define STP_PSN_HALF	    0x800000

/* Of what two STP devices speak with each other. */
#define STP_WIRE_VERSION 2

/* QPs whose numbers agree above these bits share a queue at their host, and others may not. */
#define STP_QPN_BLOCK_SHIFT 13

enum stp_header_size {
	STP_IPV4_SIZE = 20,
	STP_IPV6_SIZE = 40,
	STP_UDP_SIZE = 8,
	STP_GRH_SIZE = 40,
	STP_BTH_SIZE = 12,
	STP_DETH_SIZE = 8,
	STP_FETH_SIZE = 4,
	STP_RETH_SIZE = 16,
	STP_ATOMIC_ETH_SIZE = 28,
	STP_AETH_SIZE = 4,
	STP_ATOMIC_ACK_SIZE = 8,
	STP_IMMEDIATE_SIZE = 4,
	STP_LTH_SIZE = 28,
	STP_ICRC_SIZE = 4,
	STP_ACK_SIZE = STP_BTH_SIZE + STP_AETH_SIZE,
	STP_MAX_HEADERS = STP_BTH_SIZE + STP_ATOMIC_ETH_SIZE,
	STP_HELLO_SIZE = 56, /* of its MAD, the rest of which is zero */
	STP_MAD_SIZE = 256,
};

/* An opcode is a transport plus an operation. */
enum stp_wire_transport {
	STP_WIRE_RC = 0x00,
	STP_WIRE_UC = 0x20,
	STP_WIRE_UD = 0x60,
	STP_WIRE_TRANSPORT_MASK = 0xe0,
};

enum stp_wire_operation {
	STP_OP_SEND_FIRST = 0x00,
	STP_OP_SEND_MIDDLE = 0x01,
	STP_OP_SEND_LAST = 0x02,
	STP_OP_SEND_LAST_IMM = 0x03,
	STP_OP_SEND_ONLY = 0x04,
	STP_OP_SEND_ONLY_IMM = 0x05,
	STP_OP_WRITE_FIRST = 0x06,
	STP_OP_WRITE_MIDDLE = 0x07,
	STP_OP_WRITE_LAST = 0x08,
	STP_OP_WRITE_LAST_IMM = 0x09,
	STP_OP_WRITE_ONLY = 0x0a,
	STP_OP_WRITE_ONLY_IMM = 0x0b,
	STP_OP_READ_REQUEST = 0x0c,
	STP_OP_READ_RESPONSE_FIRST = 0x0d,
	STP_OP_READ_RESPONSE_MIDDLE = 0x0e,
	STP_OP_READ_RESPONSE_LAST = 0x0f,
	STP_OP_READ_RESPONSE_ONLY = 0x10,
	STP_OP_ACK = 0x11,
	STP_OP_ATOMIC_ACK = 0x12,
	STP_OP_COMPARE_SWAP = 0x13,
	STP_OP_FETCH_ADD = 0x14,
	STP_OP_SEND_LAST_INV = 0x16,
	STP_OP_SEND_ONLY_INV = 0x17,
	STP_OP_FLUSH = 0x1c,
	STP_OP_ATOMIC_WRITE = 0x1d,

	/* Whole opcodes. From 0xc0 on they are the manufacturer's. */
	STP_OP_CNP = 0x81,
	STP_OP_LONG_REQUEST = 0xca,
	STP_OP_LONG_ANSWER = 0xcc,
	STP_OP_LONG_DATA = 0xcf,
	STP_OP_REQUEST_MEMORY_REGION = 0xd1,
	STP_OP_MEMORY_REGION_AVAILABLE = 0xd2,
	STP_OP_STREAM = 0xd4, /* not a packet: see stream.h */
	STP_OP_HELLO = 0xd7,
	STP_OP_PING = 0xd8,
	STP_OP_PONG = 0xdb,
};

enum stp_feth {
	STP_FETH_VISIBLE = 1 << 0,
	STP_FETH_PERSISTENT = 1 << 1,
	STP_FETH_TYPE_MASK = 0x0f,
	STP_FETH_WHOLE_REGION = 1 << 4,
	STP_FETH_SCOPE_MASK = 0x30,
};

enum stp_syndrome {
	STP_SYNDROME_KIND_MASK = 0x60,
	STP_SYNDROME_VALUE_MASK = 0x1f,
	STP_SYNDROME_KIND_ACK = 0x00,
	STP_SYNDROME_KIND_RNR = 0x20,
	STP_SYNDROME_KIND_NAK = 0x60,
	STP_SYNDROME_ACK = 0x1f, /* with no credit count */
	STP_NAK_SEQUENCE = 0x60,
	STP_NAK_INVALID_REQUEST = 0x61,
	STP_NAK_REMOTE_ACCESS = 0x62,
	STP_NAK_REMOTE_OPERATION = 0x63,
};

/* What each end of a long transfer tells the other. The last two are the receiver's alone. */
enum stp_long_state {
	STP_LONG_WAITING,
	STP_LONG_RUNNING,
	STP_LONG_CANCELLED,
	STP_LONG_FAULTED,
	STP_LONG_TOO_LONG,
	STP_LONG_DONE,
	STP_NUM_LONG_STATES,
};

static inline u64 stp_get_be(const u8 *p, unsigned int bytes)
{
	u64 value = 0;

	stp_memcpy(&value, p, bytes);
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
	if (bytes == 4)
		return __builtin_bswap32(value);
	value = __builtin_bswap64(value);
#endif
	return value >> (64 - 8 * bytes);
}

static inline void stp_put_be(u8 *p, unsigned int bytes, u64 value)
{
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
	value = bytes == 4 ? __builtin_bswap32(value)
			   : __builtin_bswap64(value << (64 - 8 * bytes));
#else
	value <<= 64 - 8 * bytes;
#endif
	stp_memcpy(p, &value, bytes);
}

/* Sequence numbers are kept at 32 bits and travel as 24. This gives the one nearest to `near`. */
static inline u32 stp_psn_expand(u32 wire, u32 near)
{
	return near + (u32)((s32)((wire - near) << 8) >> 8);
}

static inline bool stp_before(u32 a, u32 b)
{
	return (s32)(a - b) < 0;
}

static inline u32 stp_ip_udp_size(const struct stp_gid *gid)
{
	return (stp_gid_is_ipv4(gid) ? STP_IPV4_SIZE : STP_IPV6_SIZE) + STP_UDP_SIZE;
}

/* The largest RoCE path MTU, in bytes from 256 to 4096, whose packets fit a link's MTU. */
static inline u32 stp_roce_mtu(u32 link_mtu)
{
	const u32 header_room = 96;
	u32 mtu = 4096;

	while (mtu > 256 && mtu + header_room > link_mtu)
		mtu /= 2;
	return mtu;
}

#endif

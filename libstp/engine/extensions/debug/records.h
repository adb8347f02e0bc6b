/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What a tap writes down, and the ring that takes it to one reader. The writer never waits: a
 * record that finds no room is counted as lost. Neither end trusts what the other wrote.
 */
#ifndef STP_ENGINE_EXTENSIONS_DEBUG_RECORDS_H
#define STP_ENGINE_EXTENSIONS_DEBUG_RECORDS_H

#include "libstp/engine/wire/packet.h"
#include "libstp/engine/abi/debug_config.h"

#define STP_RECORD_RING_SIZE (8U << 20)

enum stp_record_kind {
	STP_RECORD_GAP, /* fills the end of the ring, and has only a size */
	STP_RECORD_SENT,
	STP_RECORD_RECEIVED,
	STP_RECORD_DROPPED, /* on its way out, by a fault */
	STP_RECORD_COMPLETION,
};

struct stp_packet_record {
	struct stp_gid source, destination;
	u32 length; /* of the payload */
	u32 kept;
	u8 traffic_class;
	u8 hop_limit;
	u8 is_local; /* so one of a connected QP may stand for several of the path MTU */
	u8 mtu_shift;
	u8 is_spoiled;
	u8 reserved[3];
	u8 headers[STP_MAX_HEADERS];
};

struct stp_completion_record {
	u64 wr_id;
	u32 length;
	u32 immediate;
	u8 status;
	u8 opcode;
	u8 flags;
};

struct stp_record {
	u32 size; /* with the payload, and a multiple of 8 */
	u32 kind;
	u64 time;
	u32 process;
	u32 qpn;
	union {
		struct stp_packet_record packet;
		struct stp_completion_record completion;
	};
	u8 payload[];
};

/* The positions count bytes, and wrap. */
struct stp_record_marks {
	u32 written STP_CACHE_ALIGNED;
	u32 lost;
	u32 read STP_CACHE_ALIGNED;
};

struct stp_record_ring {
	struct stp_record_marks *marks;
	u8 *bytes;
	u32 position; /* this end's own */
};

/* Writer: a zeroed record with room for `payload` bytes behind it, or NULL. */
struct stp_record *stp_record_reserve(struct stp_record_ring *ring, u32 payload);
void stp_record_publish(struct stp_record_ring *ring, u32 payload);

/* Fills in all but the payload. */
void stp_record_describe(struct stp_record *record, const struct stp_packet *packet,
			 const struct stp_origin *ends);

/* Reader: the oldest record and its checked size, or NULL. */
const struct stp_record *stp_record_peek(struct stp_record_ring *ring, u32 *size);
void stp_record_consume(struct stp_record_ring *ring, u32 size);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A watcher for the usual needs: counting packets, and dropping or keeping chosen ones. */
#ifndef TESTS_SIM_TAP_H
#define TESTS_SIM_TAP_H

#include "endpoint.h"

#define TAP_MAX_KEPT 1024

struct tap {
	/* Sent so far, dropped or not. In a stream, only datagrams of whole packets show theirs. */
	u32 packets[256];
	u64 payload[256];

	/* Packets to drop, by opcode, each with its whole datagram. */
	u32 drop_next[256];
	u32 drop_reports;

	/* The datagram that holds this offset in the stream of `sender` is dropped, so many times.
	 */
	const struct sim_node *sender;
	u32 hole;
	u32 hole_drops;

	bool keeps; /* a copy of each frame */
	struct sim_frame *kept[TAP_MAX_KEPT];
	u32 num_kept;
};

/* Replaces any other watcher. */
struct tap *tap_open(void);

/* Drops the byte that lies so far ahead in the stream of `sender`. */
void tap_make_hole(struct tap *tap, const struct sim_endpoint *sender, u32 distance, u32 drops);

/* Bytes of streams, repairs included. */
u64 tap_data_bytes(const struct tap *tap);

/* Packets with an opcode that is not standard. */
u32 tap_scheduled_packets(const struct tap *tap);

/* The first kept frame with a packet of `opcode`, which must exist, and that packet. */
const struct sim_frame *tap_find(const struct tap *tap, u8 opcode, struct stp_packet *packet);

/* Delivers a copy of each kept frame, in a random order. */
void tap_replay(struct tap *tap);

#define HELLO_OPCODE (STP_WIRE_UD | STP_OP_SEND_ONLY)
#define FOR_EVER     UINT32_MAX

#endif

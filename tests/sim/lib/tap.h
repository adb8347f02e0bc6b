/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A watcher for the usual needs: counting packets, and dropping or keeping chosen ones. */
#ifndef TESTS_SIM_TAP_H
#define TESTS_SIM_TAP_H

#include "network.h"

#define TAP_MAX_KEPT 1024

struct tap {
	/* Sent so far, dropped or not. */
	u32 packets[256];
	u64 payload[256];

	/* Packets to drop, by opcode. */
	u32 drop_next[256];

	/* The next Data packet that holds this stream offset is dropped, so many times. */
	u64 hole;
	u32 hole_drops;

	bool keeps; /* a copy of each frame */
	struct sim_frame *kept[TAP_MAX_KEPT];
	u32 num_kept;
};

/* Replaces any other watcher. */
struct tap *tap_open(void);

/* Payload bytes in Data packets of either kind. */
u64 tap_data_bytes(const struct tap *tap);

/* Packets with one of scheduled transfer's opcodes. */
u32 tap_scheduled_packets(const struct tap *tap);

/* The first kept frame with `opcode`, which must exist, decoded. */
const struct sim_frame *tap_find(const struct tap *tap, u8 opcode, struct stp_packet *packet);

/* Delivers a copy of each kept frame, in a random order. */
void tap_replay(struct tap *tap);

#define HELLO_OPCODE (STP_WIRE_UD | STP_OP_SEND_ONLY)
#define FOR_EVER     UINT32_MAX

#endif

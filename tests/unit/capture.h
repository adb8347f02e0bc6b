/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads the RoCEv2 datagrams of a classic pcap file of Ethernet frames. */
#ifndef TESTS_UNIT_CAPTURE_H
#define TESTS_UNIT_CAPTURE_H

#include <stdio.h>

#include "libstp/engine/wire/icrc.h"

#define CAPTURE_MAX_FRAME (1 << 18)

struct capture {
	FILE *file;
	bool is_swapped;
	unsigned int frame_number;
	u8 frame[CAPTURE_MAX_FRAME];
};

struct datagram {
	struct stp_flow flow;
	u16 ip_id;
	u8 *data; /* the UDP payload, valid until the next read */
	u32 size;
};

/* NULL if the file cannot be read or is of another kind. */
struct capture *capture_open(const char *path);
void capture_close(struct capture *capture);

/* Skips other traffic. Returns 1, or 0 at the end, or -1 for a frame that is cut short. */
int capture_read(struct capture *capture, struct datagram *datagram);

#endif

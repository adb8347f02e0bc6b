/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds the largest datagram that a path carries, by probing (RFC 8899). Routers need not report
 * anything: a padded probe is followed by a small one, whose answer says whether both arrived.
 */
#ifndef STP_ENGINE_PEER_PATH_MTU_H
#define STP_ENGINE_PEER_PATH_MTU_H

#include "libstp/engine/wire/stream.h"

/* Sizes are those of UDP payloads. */
struct stp_path_mtu {
	u32 size;    /* known or taken to pass */
	u32 ceiling; /* nothing larger is worth a try */
	u32 largest; /* that the links at both ends take */
	u32 probed;  /* the size of the probe whose answer is awaited, or zero */
	u32 probe_number;
	u8 failures; /* at one size */
	u64 search_again_at;
};

void stp_path_mtu_init(struct stp_path_mtu *mtu, u32 largest);

/* The size of a probe to send now, with `number`, or zero. */
u32 stp_path_mtu_probe(struct stp_path_mtu *mtu, u32 number, u64 now);

void stp_path_mtu_take_report(struct stp_path_mtu *mtu, u32 highest_number, u16 padded_number);

/* Datagrams of the present size no longer pass. Returns false if there is no smaller size. */
bool stp_path_mtu_shrink(struct stp_path_mtu *mtu);

#endif

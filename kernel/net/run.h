/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A run: packets of equal size, but for the last, in one socket buffer. */
#ifndef STP_KERNEL_NET_RUN_H
#define STP_KERNEL_NET_RUN_H

#include "paths.h"

struct stp_run {
	struct stp_path *path;
	const struct net_device *netdev;
	struct sk_buff *skb; /* with room for the headers below UDP's payload */
	u32 count;
	u32 segment_size;
};

/*
 * Starts a run with the first of `count` packets, and adds as many more as may join it. Returns
 * false for want of memory.
 */
bool stp_run_build(struct stp_run *run, const struct stp_packet *packets, u32 count);

#endif

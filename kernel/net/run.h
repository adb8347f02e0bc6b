/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A run: datagrams of equal size, but for the last, in one socket buffer. */
#ifndef STP_KERNEL_NET_RUN_H
#define STP_KERNEL_NET_RUN_H

#include "base/pages.h"
#include "paths.h"

/* The datagrams that are still to be sent: one for each packet, or else pieces of a stream. */
struct stp_datagrams {
	u32 count;
	const struct stp_packet *packets;
	struct stp_cursor stream;
	u32 length;
	u32 segment_size;
};

struct stp_skb_run {
	struct stp_path *path;
	const struct net_device *netdev;
	struct sk_buff *skb; /* with room for the headers below UDP's payload */
	u32 count;
	u32 segment_size;
};

static inline u32 stp_datagram_size(const struct stp_datagrams *rest, u32 index)
{
	if (rest->packets)
		return stp_packet_size(&rest->packets[index]);
	return min(rest->segment_size, rest->length - index * rest->segment_size);
}

static inline void stp_datagrams_drop_first(struct stp_datagrams *rest)
{
	u32 size = stp_datagram_size(rest, 0);

	rest->count--;
	if (rest->packets) {
		rest->packets++;
	} else {
		rest->stream.offset += size;
		rest->length -= size;
	}
}

/*
 * Moves the first of `rest` into a new run, and as many more as may join it. Returns false for want
 * of memory, and then the run's `count` says how many are lost.
 */
bool stp_run_build(struct stp_skb_run *run, struct stp_datagrams *rest);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What anybody may read of an engine's peers without stopping it. A reading may mix two moments. */
#ifndef STP_ENGINE_ABI_PEER_SUMMARY_H
#define STP_ENGINE_ABI_PEER_SUMMARY_H

#include "libstp/engine/base/base.h"

#define STP_MAX_PEER_SUMMARIES 4096

struct stp_peer_summary {
	struct stp_gid address;
	u32 first_qpn; /* of its block */
	u32 version;   /* of the wire: 0 for plain RoCEv2. The rest is zero then, but `window` */
	u32 is_used;
	u32 datagram_size;
	u32 window; /* bytes that congestion control lets be in flight */
	u32 credit; /* the same for the peer's latest grant */
	u64 round_trip;
	u64 repaired_bytes;
};

/* Peers beyond these have none. */
struct stp_peer_summaries {
	u32 count;	/* none beyond has ever been used */
	u32 first_free; /* or an earlier one */
	struct stp_peer_summary peer[STP_MAX_PEER_SUMMARIES];
};

#endif

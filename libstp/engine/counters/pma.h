/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The performance management agent: a view of a port's 64-bit totals. Each field of each attribute
 * shows what was counted since it was last cleared, and stops at all ones. Nothing here changes
 * the totals. One caller at a time.
 */
#ifndef STP_ENGINE_COUNTERS_PMA_H
#define STP_ENGINE_COUNTERS_PMA_H

#include "pma_wire.h"

/* Zero but for `collect` and `port`, it shows the totals themselves. */
struct stp_pma {
	/* Returns false if the totals cannot be had. They may wrap, at 2^63 between calls at most.
	 */
	bool (*collect)(struct stp_pma *pma, struct stp_port_counters *totals);
	u8 port;
	bool has_siblings; /* so it cannot answer for all the ports of its node */
	bool is_harvested; /* so its totals are only those of PortCounters */
	bool allows_remote_clears;

	/* A host that keeps these two across a restart keeps the effect of every clear. */
	struct stp_port_counters totals;
	u64 shown[STP_PMA_NUM_ATTRIBUTES][STP_NUM_PORT_COUNTERS];
};

enum stp_pma_asker {
	STP_PMA_LOCAL,
	STP_PMA_REMOTE,
	STP_PMA_SYSFS, /* is shown the totals, as if nobody had ever cleared a field */
};

enum stp_pma_verdict {
	STP_PMA_ANSWERED,
	STP_PMA_CLEARED,   /* and answered */
	STP_PMA_PASSED,	   /* it is of another class, or is itself an answer */
	STP_PMA_TRUNCATED, /* to be dropped and counted */
};

/* Brings `totals` and `shown` up to date. Returns what the collection callback did. */
bool stp_pma_sample(struct stp_pma *pma);

/* `reply` takes STP_MAD_SIZE bytes, and must not overlap the request. */
enum stp_pma_verdict stp_pma_process(struct stp_pma *pma, enum stp_pma_asker asker,
				     const u8 *request, u32 size, u8 *reply);

#endif

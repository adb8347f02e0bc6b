/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * How a host readies unregistered memory for one long transfer: a block at a time, into a few
 * slots. That may sleep, so the host does it outside the engine. It has one job at a time.
 */
#ifndef STP_ENGINE_EXTENSIONS_LONG_PAGER_H
#define STP_ENGINE_EXTENSIONS_LONG_PAGER_H

#include "libstp/engine/base/base.h"

#define STP_PAGER_SLOTS 4

struct stp_pager;

/* A job gives 0, an error, or -EINPROGRESS and then its result through stp_pager_resume(). */
struct stp_pager_ops {
	/* Gives back the block in `slot`, if any, and readies this one in its place. */
	int (*ready)(struct stp_pager *pager, u32 slot, u64 address, u32 length);
	/* Gives back every block. */
	int (*release)(struct stp_pager *pager);
	/* The engine's last call, which may come during a job. The host resumes nothing after it.
	 */
	void (*close)(struct stp_pager *pager);
};

struct stp_pager {
	const struct stp_pager_ops *ops;
	void *pages[STP_PAGER_SLOTS]; /* the host's, for the spans of each slot */
	struct stp_rolling *rolling;  /* the engine's */
	bool pins; /* so a block must not stay ready for as long as a peer likes */
};

/* What follows from it is sent by the next stp_engine_transmit(). */
void stp_pager_resume(struct stp_pager *pager, int error);

#endif

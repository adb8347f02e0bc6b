/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The pace of a subcommand that repeats. */
#ifndef STPCTL_BASE_TICKER_H
#define STPCTL_BASE_TICKER_H

#include <signal.h>

#include "libstp/engine/base/base.h"

struct ticker {
	u64 interval;
	u32 rounds; /* how many are still to come, or zero for no end */
	u64 due;
	sigset_t stops;
};

/* The first round begins now. SIGINT and SIGTERM then take effect only between rounds. */
void ticker_start(struct ticker *ticker);

/* Waits for the next round, and returns false if there is to be none. */
bool ticker_wait(struct ticker *ticker);

#endif

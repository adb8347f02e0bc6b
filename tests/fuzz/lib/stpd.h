/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The whole of stpd inside this process, in virtual time. What QP1 sends goes only to a list. */
#ifndef TESTS_FUZZ_STPD_H
#define TESTS_FUZZ_STPD_H

#include "libstp/engine/wire/icrc.h"
#include "libstp/engine/wire/wire.h"

#define MAX_SENT_MADS 16

struct sent_mad {
	struct stp_gid source, destination;
	u8 bytes[STP_MAD_SIZE];
};

/* The oldest first. Those beyond the limit are lost. */
extern struct sent_mad sent_mads[MAX_SENT_MADS];
extern u32 num_sent_mads;

void stpd_start(void);

/* Runs its loop until it has nothing to do for so long. */
void stpd_run_for(u64 duration);

/* Makes its random numbers start again. */
void stpd_reseed(void);

#endif

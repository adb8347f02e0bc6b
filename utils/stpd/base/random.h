/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef STPD_BASE_RANDOM_H
#define STPD_BASE_RANDOM_H

#include "libstp/os/clock.h"
#include "libstp/os/random.h"

/* stpd does not start where there are no random numbers. If they fail later, the clock stands in.
 */
static inline u32 random_number(void)
{
	u32 number;

	return stp_random_fill(&number, sizeof(number)) ? stp_now() : number;
}

#endif

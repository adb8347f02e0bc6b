/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef STPD_BASE_RANDOM_H
#define STPD_BASE_RANDOM_H

#include <sys/random.h>

#include "libstp/os/clock.h"

/* Never waits: so early in a boot that the kernel has no entropy, the clock stands in. */
static inline u32 random_number(void)
{
	u32 number;

	return getrandom(&number, sizeof(number), GRND_NONBLOCK) == sizeof(number) ? number
										   : stp_now();
}

#endif

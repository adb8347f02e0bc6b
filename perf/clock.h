/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef PERF_CLOCK_H
#define PERF_CLOCK_H

#include "libstp/os/clock.h"

static inline double seconds(void)
{
	return (double)stp_now() / STP_SEC;
}

#endif

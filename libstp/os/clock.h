/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef STP_OS_CLOCK_H
#define STP_OS_CLOCK_H

#include <time.h>

#include "libstp/engine/base/base.h"

static inline u64 stp_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * STP_SEC + now.tv_nsec;
}

static inline u64 stp_now(void)
{
	return stp_clock(CLOCK_MONOTONIC);
}

/* Several times cheaper, and up to a scheduler tick behind. */
static inline u64 stp_now_coarse(void)
{
	return stp_clock(CLOCK_MONOTONIC_COARSE);
}

static inline struct timespec stp_timespec(u64 time)
{
	return (struct timespec){ (time_t)(time / STP_SEC), (long)(time % STP_SEC) };
}

/* For the body of a spin loop. */
static inline void stp_relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}

#endif

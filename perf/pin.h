/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef PERF_PIN_H
#define PERF_PIN_H

#include <err.h>
#include <sched.h>
#include <stdlib.h>

static inline void pin(const char *cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(strtoul(cpu, NULL, 10), &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "processor %s", cpu);
}

#endif

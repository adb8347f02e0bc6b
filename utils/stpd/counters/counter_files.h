/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * counters/ and hw_counters/ in a sysfs tree. stpd holds a lease on each file, so the kernel makes
 * whoever opens one wait until stpd has written the present value. So they are exact for any
 * reader, a static binary too, and cost nothing while nobody reads.
 */
#ifndef STPD_COUNTERS_COUNTER_FILES_H
#define STPD_COUNTERS_COUNTER_FILES_H

#include "rail_counters.h"

#define NUM_COUNTER_FILES (STP_NUM_SYSFS_PORT_COUNTERS + STP_NUM_COUNTERS)

struct counter_files;

/* Where the present values come from. */
struct counter_source {
	void (*read)(void *device, u64 values[NUM_COUNTER_FILES]);
	void *device;
};

struct counter_source counter_source_of(struct rail_counters *rail);

/* Must follow process_detach(). Failures are a negative errno. */
int counter_files_start(void);

/* `tree` is the directory that stands for "/", and `number` that of a device in it. */
int counter_files_create(const char *tree, u32 number, struct counter_source source,
			 struct counter_files **files);

/* Leaves the files for the tree's removal. Takes NULL too. */
void counter_files_release(struct counter_files *files);

#endif

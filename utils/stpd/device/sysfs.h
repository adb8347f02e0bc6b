/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Writes the files that a kernel would show under /sys and /dev, in a directory standing for "/".
 */
#ifndef STPD_DEVICE_SYSFS_H
#define STPD_DEVICE_SYSFS_H

#include "gid_table.h"

/*
 * Replaces the files of a device that differ between two tables, each in one step. With nothing
 * `before`, adds the device. Failures are a negative errno.
 */
int sysfs_update(const char *root, u32 number, const struct gid_table *before,
		 const struct gid_table *table);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The kernel's own RDMA devices in sysfs and /dev/infiniband, which stay visible beside ours. */
#ifndef STP_PRELOAD_KERNEL_FILES_H
#define STP_PRELOAD_KERNEL_FILES_H

#include "libstp/engine/base/base.h"

/* A path in /dev/infiniband or /sys/class/infiniband*, cut after the folder and after its entry. */
struct device_path {
	char folder[64];
	char entry[128]; /* empty if the path ends at the folder */
};

/* The device of rdma_stp.ko that stp-run has chosen, or NULL if it chose the user host. */
const char *chosen_kernel_device(void);

/* Whether this is the umad file of the named device. */
bool is_umad_of(const struct device_path *path, const char *device);

/*
 * Whether the path leads to the kernel's file in place of the one in stpd's tree. A folder that
 * both have is the tree's, and gets a link there to each of the kernel's entries.
 */
bool is_left_to_kernel(const struct device_path *path, const char *tree);

#endif

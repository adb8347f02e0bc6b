/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef STP_UTILS_KERNEL_LISTENERS_H
#define STP_UTILS_KERNEL_LISTENERS_H

#include "libstp/control/report.h"

/* Adds the listeners of the kernel's rdma_cm on a device. Returns 0 or a negative errno. */
int kernel_listeners_report(u32 device_index, struct stp_report *report);

#endif

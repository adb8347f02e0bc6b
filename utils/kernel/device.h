/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A device of rdma_stp.ko, as the tools see it. Failures are a negative errno. */
#ifndef STP_UTILS_KERNEL_DEVICE_H
#define STP_UTILS_KERNEL_DEVICE_H

#include "family.h"
#include "libstp/control/report.h"

/* All but `family` is as it was when the device was opened. */
struct kernel_device {
	struct family family;
	u32 index;
	u32 ifindex;
	char name[STP_DEVICE_NAME_SIZE];
	bool allows_remote_clears;
	struct stp_port_state port;
	struct stp_counters totals;
};

/*
 * Opens the device that these settings mean: that of the first of their interfaces to have one, or
 * with no interfaces the oldest in this network namespace. Fails with ENODEV if they mean the user
 * host, and otherwise prints why.
 */
int kernel_device_choose(struct kernel_device *device, const struct stp_settings *settings);

/* Prints nothing. Closing is harmless even if it fails. */
int kernel_device_open(struct kernel_device *device, const char *name);
void kernel_device_close(struct kernel_device *device);

/* As family_request(), with the device named in it. */
struct nl_msg *kernel_device_request(const struct kernel_device *device,
				     enum stp_nl_command command, int flags);

/* Returns the device's state in the form that stpd gives its own, for stp_report_free(). */
int kernel_device_report(const struct kernel_device *device, const struct stp_report **report);

#endif

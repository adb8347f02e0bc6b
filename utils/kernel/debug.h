/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Debugging a kernel device, which needs CAP_NET_ADMIN. Failures are a negative errno. */
#ifndef STP_UTILS_KERNEL_DEBUG_H
#define STP_UTILS_KERNEL_DEBUG_H

#include "device.h"

int kernel_update_debug(const struct kernel_device *device, const struct stp_debug_update *update);

/* From now on the device's socket serves the tap alone, which ends when that is closed. */
int kernel_tap_open(const struct kernel_device *device, const struct stp_tap_spec *spec);

#define KERNEL_TAP_READ_SIZE 65536

/*
 * Gives the next bytes of the stream of records, and returns their number. It never waits, and lags
 * by one call. ENODEV once the device has gone.
 */
int kernel_tap_read(const struct kernel_device *device, u8 bytes[KERNEL_TAP_READ_SIZE], u32 *lost);

#endif

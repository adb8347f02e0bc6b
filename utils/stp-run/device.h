/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Making an stpd stay for as long as this process, whatever it becomes. Failures are printed. */
#ifndef STP_RUN_DEVICE_H
#define STP_RUN_DEVICE_H

#include "libstp/control/settings.h"

bool device_hold(const struct stp_settings *settings);

/* Starts a new stpd on a UDP port of its own, and leaves that port in STP_PORT. */
bool device_hold_private(const struct stp_settings *settings);

#endif

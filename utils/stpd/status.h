/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef STPD_STATUS_H
#define STPD_STATUS_H

#include "libstp/control/settings.h"

/* Returns a memfd that holds a struct stp_report with the GIDs of `netdevs`, or a negative errno.
 */
int status_report(const struct stp_netdevs *netdevs);

#endif

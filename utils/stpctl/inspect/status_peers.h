/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The peers of a device's contexts, as text and as JSON. */
#ifndef STPCTL_INSPECT_STATUS_PEERS_H
#define STPCTL_INSPECT_STATUS_PEERS_H

#include <jansson.h>

#include "libstp/control/report.h"

json_t *peers_json(const struct stp_report *report);
void peers_print(const struct stp_report *report);

#endif

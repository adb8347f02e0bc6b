/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A device's QPs, and the debug configuration, as text and as JSON. */
#ifndef STPCTL_INSPECT_STATUS_PARTS_H
#define STPCTL_INSPECT_STATUS_PARTS_H

#include <jansson.h>

#include "libstp/control/report.h"

json_t *qps_json(const struct stp_report *report);
void qps_print(const struct stp_report *report);

json_t *debug_config_json(const struct stp_debug_config *config);

/* Returns whether there were any. */
bool debug_config_print(const struct stp_debug_config *config);

#endif

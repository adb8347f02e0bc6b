/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef STPD_TOTALS_H
#define STPD_TOTALS_H

#include "libstp/core/counters.h"

/* What stpd has counted itself, and what the contexts that have gone left behind. */
extern struct stp_counters totals;

/* `more` may be changing meanwhile. */
void counters_accumulate(struct stp_counters *sum, const struct stp_counters *more);

#endif

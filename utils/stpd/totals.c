// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "totals.h"

struct stp_counters totals;

void counters_accumulate(struct stp_counters *sum, const struct stp_counters *more)
{
	for (int i = 0; i < STP_NUM_COUNTERS; i++)
		sum->value[i] += stp_read_once(&more->value[i]);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "counters.h"

#define DESCRIBE(id, name, unit, meaning) [STP_CTR_##id] = { #name, meaning, STP_UNIT_##unit },

const struct stp_counter_info stp_counter_info[STP_NUM_COUNTERS] = { STP_COUNTERS(DESCRIBE) };

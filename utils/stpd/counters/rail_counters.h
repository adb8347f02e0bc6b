/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The part of the totals that was counted on one rail, with a PMA and a stored file of its own.
 * Where `rail` is NULL, these functions stand for a device that is no rail, and so has the totals.
 */
#ifndef STPD_COUNTERS_RAIL_COUNTERS_H
#define STPD_COUNTERS_RAIL_COUNTERS_H

#include "libstp/control/settings.h"
#include "libstp/engine/counters/pma.h"

struct rail_counters;

void rail_counters_start(const struct stp_settings *settings);
void rail_counters_stop(void);

/* They last as long as stpd. Returns NULL if there is no room for more. */
struct rail_counters *rail_counters_of(const char netdev[IF_NAMESIZE]);

/* What is counted in a context's slot from now on is this rail's, under the next stpd too. */
void rail_counters_assign(struct rail_counters *rail, u32 slot);

/* For what stpd itself sees. It goes into the totals too. */
void rail_counters_count(struct rail_counters *rail, enum stp_counter which);

void rail_counters_read(const struct rail_counters *rail, struct stp_counters *sum);
struct stp_pma *rail_counters_pma(struct rail_counters *rail);
void rail_counters_save(struct rail_counters *rail);

#endif

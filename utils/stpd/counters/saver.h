/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The saver is the process that writes the state folder, so that a disk which is slow, frozen or
 * full holds up nothing else. It outlives stpd, however that ends, until the last counts are
 * stored, or for about a second after SIGTERM.
 */
#ifndef STPD_COUNTERS_SAVER_H
#define STPD_COUNTERS_SAVER_H

#include "libstp/control/settings.h"
#include "live_counters.h"

/* `spool` is from spool_hold(). Returns 0 or a negative errno. */
int saver_start(const struct stp_settings *settings, struct live_counters *live, int spool);

/* Tells it that there is something in the spool. Both are harmless if there is no saver. */
void saver_wake(void);

/* Gives it a moment to finish. */
void saver_stop(void);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How a device's totals and the state of a PMA lie in a key-value file. */
#ifndef STP_UTILS_COUNTERS_SAVED_COUNTERS_H
#define STP_UTILS_COUNTERS_SAVED_COUNTERS_H

#include "libstp/control/settings.h"
#include "libstp/engine/counters/pma.h"
#include "kv_file.h"

#define SAVED_COUNTERS_EXTENSION "counters"
#define LIVE_FILE_EXTENSION	 "tallies"

/* Loads a device's newest saved file, as spool_load(), and its totals with whatever a killed stpd
 * left.
 */
void saved_counters_load(struct kv_file *kv_file, const struct stp_settings *settings,
			 struct stp_counters *totals);

/* The same from the state folder alone. Returns whether it has the file. */
bool saved_counters_load_stored(struct kv_file *kv_file, const struct stp_settings *settings,
				struct stp_counters *totals);
void saved_counters_get_totals(const struct kv_file *kv_file, struct stp_counters *totals);
void saved_counters_set_totals(struct kv_file *kv_file, const struct stp_counters *totals);

void saved_counters_get_port(const struct kv_file *kv_file, const char *section,
			     struct stp_port_counters *port);
void saved_counters_set_port(struct kv_file *kv_file, const char *section,
			     const struct stp_port_counters *port);

void saved_counters_get_pma(const struct kv_file *kv_file, struct stp_pma *pma);
void saved_counters_set_pma(struct kv_file *kv_file, const struct stp_pma *pma);

#endif

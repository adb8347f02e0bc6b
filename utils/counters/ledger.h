/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How a device's totals and the state of a PMA lie in a sheet. */
#ifndef STP_COUNTERS_LEDGER_H
#define STP_COUNTERS_LEDGER_H

#include "libstp/control/settings.h"
#include "libstp/engine/counters/pma.h"
#include "sheet.h"

#define LEDGER_EXTENSION  "counters"
#define TALLIES_EXTENSION "tallies"

/* Loads a device's newest sheet, as spool_load(), and its totals with whatever a killed stpd left.
 */
void ledger_load(struct sheet *sheet, const struct stp_settings *settings,
		 struct stp_counters *totals);

/* The same from the state folder alone. Returns whether it has the sheet. */
bool ledger_load_stored(struct sheet *sheet, const struct stp_settings *settings,
			struct stp_counters *totals);
void ledger_set_totals(struct sheet *sheet, const struct stp_counters *totals);

void ledger_get_port(const struct sheet *sheet, const char *section,
		     struct stp_port_counters *port);
void ledger_set_port(struct sheet *sheet, const char *section,
		     const struct stp_port_counters *port);

void ledger_get_pma(const struct sheet *sheet, struct stp_pma *pma);
void ledger_set_pma(struct sheet *sheet, const struct stp_pma *pma);

#endif

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ledger.h"

#include <fcntl.h>

#include "spool.h"
#include "state_dir.h"
#include "tallies.h"

#define TOTAL	"total"
#define SEEN	"seen"
#define POLICY	"policy"
#define CONSENT "allow_remote_clears"

static void get_totals(const struct sheet *sheet, struct stp_counters *totals)
{
	for (int i = 0; i < STP_NUM_COUNTERS; i++)
		totals->value[i] = sheet_get(sheet, TOTAL, stp_counter_info[i].name);
}

bool ledger_load_stored(struct sheet *sheet, const struct stp_settings *settings,
			struct stp_counters *totals)
{
	char path[PATH_MAX];
	bool found;

	state_path_of_device(path, settings, LEDGER_EXTENSION);
	found = sheet_load(sheet, path);
	get_totals(sheet, totals);
	state_path_of_device(path, settings, TALLIES_EXTENSION);
	tallies_recover(path, totals);
	return found;
}

/* Live counters are opened first, since they are removed once the sheet has them. */
void ledger_load(struct sheet *sheet, const struct stp_settings *settings,
		 struct stp_counters *totals)
{
	char live[PATH_MAX], released[PATH_MAX], path[PATH_MAX];
	int live_fd, released_fd;

	spool_find(settings);
	spool_live_path(live);
	state_path_of_device(released, settings, TALLIES_EXTENSION);
	live_fd = open(live, O_RDONLY | O_CLOEXEC);
	released_fd = open(released, O_RDONLY | O_CLOEXEC);

	state_path_of_device(path, settings, LEDGER_EXTENSION);
	spool_load(sheet, path);
	get_totals(sheet, totals);
	tallies_recover_opened(released_fd, released, totals);
	tallies_recover_opened(live_fd, live, totals);
}

void ledger_set_totals(struct sheet *sheet, const struct stp_counters *totals)
{
	for (int i = 0; i < STP_NUM_COUNTERS; i++)
		sheet_set(sheet, TOTAL, stp_counter_info[i].name, totals->value[i]);
}

void ledger_get_port(const struct sheet *sheet, const char *section, struct stp_port_counters *port)
{
	for (int i = 0; i < STP_NUM_PORT_COUNTERS; i++)
		port->value[i] = sheet_get(sheet, section, stp_port_counter_info[i].name);
}

void ledger_set_port(struct sheet *sheet, const char *section, const struct stp_port_counters *port)
{
	for (int i = 0; i < STP_NUM_PORT_COUNTERS; i++)
		sheet_set(sheet, section, stp_port_counter_info[i].name, port->value[i]);
}

void ledger_get_pma(const struct sheet *sheet, struct stp_pma *pma)
{
	pma->allows_remote_clears = sheet_get(sheet, POLICY, CONSENT);
	ledger_get_port(sheet, SEEN, &pma->totals);
	for (int i = 0; i < STP_PMA_NUM_ATTRIBUTES; i++) {
		stp_pma_for_each_field(field, &stp_pma_attributes[i])
			pma->shown[i][field->counter] =
				sheet_get(sheet, stp_pma_attributes[i].name,
					  stp_port_counter_info[field->counter].name);
	}
}

void ledger_set_pma(struct sheet *sheet, const struct stp_pma *pma)
{
	sheet_set(sheet, POLICY, CONSENT, pma->allows_remote_clears);
	ledger_set_port(sheet, SEEN, &pma->totals);
	for (int i = 0; i < STP_PMA_NUM_ATTRIBUTES; i++) {
		stp_pma_for_each_field(field, &stp_pma_attributes[i])
			sheet_set(sheet, stp_pma_attributes[i].name,
				  stp_port_counter_info[field->counter].name,
				  pma->shown[i][field->counter]);
	}
}

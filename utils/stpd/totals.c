// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "totals.h"

#include <string.h>
#include <unistd.h>

#include "libstp/os/log.h"
#include "utils/counters/state_dir.h"
#include "utils/counters/tallies.h"

static struct sheet sheet;
static struct tallies tallies;
static char tallies_path[PATH_MAX];

static bool collect(struct stp_pma *asking, struct stp_port_counters *port)
{
	struct stp_counters totals;

	(void)asking;
	totals_read(&totals);
	stp_port_counters_derive(port, &totals);
	return true;
}

static struct stp_pma pma = { .collect = collect, .port = 1 };

int totals_start(const struct stp_settings *settings)
{
	struct stp_counters totals;
	int error;

	ledger_load(&sheet, settings, &totals);
	ledger_get_pma(&sheet, &pma);
	ledger_set_totals(&sheet, &totals);
	(void)sheet_save(&sheet, true);
	if (*sheet.path)
		state_dir_prune();

	state_path_of_device(tallies_path, settings, TALLIES_EXTENSION);
	error = tallies_create(&tallies, tallies_path, &totals);
	if (!error || !*tallies_path)
		return error;
	stp_complain("cannot make %s: %s; counts will be lost if stpd is killed", tallies_path,
		     strerror(-error));
	*tallies_path = '\0';
	return tallies_create(&tallies, tallies_path, &totals);
}

static int save(bool wait_for_disk)
{
	struct stp_counters totals;

	/* In this order, the PMA is never ahead of the totals. */
	stp_pma_sample(&pma);
	totals_read(&totals);
	ledger_set_totals(&sheet, &totals);
	ledger_set_pma(&sheet, &pma);
	return sheet_save(&sheet, wait_for_disk);
}

int totals_save(void)
{
	return save(false);
}

void totals_stop(void)
{
	if (!save(true))
		unlink(tallies_path);
}

void totals_count(enum stp_counter which, u64 n)
{
	stp_counter_add(tallies_slot(&tallies, 0), which, n);
}

void totals_read(struct stp_counters *totals)
{
	tallies_sum(&tallies, totals);
}

int tally_open(struct tally *tally, u32 slot)
{
	int error = tallies_reserve(&tallies, slot);

	if (error)
		return error;
	tally->fd = tallies.fd;
	tally->offset = tallies_offset(&tallies, slot);
	tally->counters = tallies_slot(&tallies, slot);
	tally->start = *tally->counters;
	return 0;
}

void tally_read(const struct tally *tally, struct stp_counters *counted)
{
	for (int i = 0; i < STP_NUM_COUNTERS; i++)
		counted->value[i] =
			stp_read_once(&tally->counters->value[i]) - tally->start.value[i];
}

struct stp_pma *totals_pma(void)
{
	return &pma;
}

struct sheet *totals_sheet(void)
{
	return &sheet;
}

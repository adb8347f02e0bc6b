// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "totals.h"

#include <string.h>

#include "libstp/os/log.h"
#include "saver.h"
#include "utils/counters/spool.h"
#include "utils/counters/state_dir.h"

static struct kv_file kv_file;
static struct live_counters live;
static struct stp_counters *own_counters;

static bool collect(struct stp_pma *asking, struct stp_port_counters *port)
{
	struct stp_counters totals;

	(void)asking;
	totals_read(&totals);
	stp_port_counters_derive(port, &totals);
	return true;
}

static struct stp_pma pma = { .collect = collect, .port = 1 };

static bool has_state_folder(const struct stp_settings *settings)
{
	char path[PATH_MAX];

	state_path_of_device(path, settings, SAVED_COUNTERS_EXTENSION);
	return *path;
}

int totals_start(const struct stp_settings *settings)
{
	int spool = spool_hold(settings), error;
	struct stp_counters totals;
	struct live_file *set;

	saved_counters_load(&kv_file, settings, &totals);
	saved_counters_get_pma(&kv_file, &pma);
	error = live_counters_create(&live, &totals);
	if (!error)
		error = live_counters_reserve(&live, 0, &set);
	if (error)
		return error;
	own_counters = live_file_slot(set, 0);
	if (spool >= 0)
		return saver_start(settings, &live, spool);

	if (has_state_folder(settings))
		stp_complain(
			"cannot make a folder in /dev/shm or /tmp: %s; counts will not be stored",
			strerror(-spool));
	*kv_file.path = '\0';
	return 0;
}

int totals_save(void)
{
	struct stp_counters totals;
	int error;

	/* In this order, the PMA is never ahead of the totals. */
	stp_pma_sample(&pma);
	totals_read(&totals);
	saved_counters_set_totals(&kv_file, &totals);
	saved_counters_set_pma(&kv_file, &pma);
	error = kv_file_save(&kv_file, false);
	saver_wake();
	return error;
}

void totals_stop(void)
{
	(void)totals_save();
	live_counters_end(&live);
	saver_stop();
}

void totals_count(enum stp_counter which, u64 n)
{
	stp_counter_add(own_counters, which, n);
}

void totals_read(struct stp_counters *totals)
{
	live_counters_sum(&live, totals);
}

int counter_slot_open(struct counter_slot *own, u32 slot)
{
	struct live_file *set;
	int error = live_counters_reserve(&live, slot, &set);

	if (error)
		return error;
	own->fd = set->fd;
	own->offset = live_file_offset(set, slot);
	own->counters = live_file_slot(set, slot);
	own->start = *own->counters;
	return 0;
}

void counter_slot_read(const struct counter_slot *own, struct stp_counters *counted)
{
	for (int i = 0; i < STP_NUM_COUNTERS; i++)
		counted->value[i] = stp_read_once(&own->counters->value[i]) - own->start.value[i];
}

struct stp_pma *totals_pma(void)
{
	return &pma;
}

struct kv_file *totals_kv_file(void)
{
	return &kv_file;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "totals.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libstp/os/log.h"
#include "libstp/os/shm.h"
#include "saver.h"
#include "utils/counters/spool.h"
#include "utils/counters/state_dir.h"
#include "utils/stpd/base/loop.h"
#include "utils/stpd/base/store.h"

/* The saver sees what a guest has counted only once that has been added. */
#define GUEST_PERIOD (10 * STP_SEC)

static struct kv_file kv_file;
static struct live_counters live;
static struct stp_counters *own_counters;
static struct stp_pma *pma;
static struct stp_list guests = { &guests, &guests };
static struct timer guest_timer;

static bool collect(struct stp_pma *asking, struct stp_port_counters *port)
{
	struct stp_counters totals;

	(void)asking;
	totals_read(&totals);
	stp_port_counters_derive(port, &totals);
	return true;
}

static void start_pma(void)
{
	pma = store_memory(STORE_PMA, sizeof(*pma));
	if (!pma->port)
		saved_counters_get_pma(&kv_file, pma);
	pma->collect = collect;
	pma->port = 1;
}

/* Files that were taken over may lack some of what has been stored. */
static void make_up_to(const struct stp_counters *stored)
{
	struct stp_counters sum;

	totals_read(&sum);
	for (int i = 0; i < STP_NUM_COUNTERS; i++) {
		if (stored->value[i] && stp_counter_is_later(stored->value[i], sum.value[i]))
			totals_count(i, stored->value[i] - sum.value[i]);
	}
}

/* A guest can write both sets, so all that is certain is that no total goes back. */
static void add_guest(struct counter_slot *own)
{
	for (int i = 0; i < STP_NUM_COUNTERS; i++) {
		u64 counted = stp_read_once(&own->guest->counted.value[i]);
		u64 added = stp_read_once(&own->guest->added.value[i]);

		stp_write_once(&own->guest->added.value[i], counted);
		if (stp_counter_is_later(counted, added))
			stp_counter_add(own->counters, i, counted - added);
	}
}

static void add_guests(struct timer *timer)
{
	struct counter_slot *own;

	stp_list_for_each(own, &guests, guest_node)
		add_guest(own);
	if (timer && !stp_list_empty(&guests))
		timer_start(timer, GUEST_PERIOD);
}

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
	start_pma();
	timer_init(&guest_timer, add_guests);
	error = live_counters_open(&live, store_inherited_counters(), &totals);
	if (!error)
		error = live_counters_reserve(&live, 0, &set);
	if (error)
		return error;
	own_counters = live_file_slot(set, 0);
	make_up_to(&totals);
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
	stp_pma_sample(pma);
	totals_read(&totals);
	saved_counters_set_totals(&kv_file, &totals);
	saved_counters_set_pma(&kv_file, pma);
	error = kv_file_save(&kv_file, false);
	saver_wake();
	return error;
}

void totals_stop(bool is_in_use)
{
	(void)totals_save();
	if (is_in_use)
		return;
	live_counters_end(&live);
	saver_stop();
}

struct stp_fds totals_files(void)
{
	return live_counters_files(&live);
}

void totals_count(enum stp_counter which, u64 n)
{
	stp_counter_add(own_counters, which, n);
}

void totals_read(struct stp_counters *totals)
{
	add_guests(NULL);
	live_counters_sum(&live, totals);
}

void totals_read_slot(u32 slot, struct stp_counters *counted)
{
	struct live_file *set;
	bool exists = !live_counters_reserve(&live, slot, &set);

	for (int i = 0; i < STP_NUM_COUNTERS; i++)
		counted->value[i] =
			exists ? stp_read_once(&live_file_slot(set, slot)->value[i]) : 0;
}

static int open_for_guest(struct counter_slot *own)
{
	own->offset = 0;
	own->fd = stp_shm_create("stp-guest-counters", sizeof(*own->guest));
	if (own->fd < 0)
		return own->fd;
	own->guest = stp_shm_map(own->fd, sizeof(*own->guest), PROT_READ | PROT_WRITE);
	if (!own->guest)
		return stp_close_failed(own->fd);
	if (stp_list_empty(&guests))
		timer_start(&guest_timer, GUEST_PERIOD);
	stp_list_append(&guests, &own->guest_node);
	return 0;
}

int counter_slot_open(struct counter_slot *own, u32 slot, bool is_guest)
{
	struct live_file *set;
	int error = live_counters_reserve(&live, slot, &set);

	if (error)
		return error;
	own->fd = set->fd;
	own->offset = live_file_offset(set, slot);
	own->counters = live_file_slot(set, slot);
	own->start = *own->counters;
	return is_guest ? open_for_guest(own) : 0;
}

void counter_slot_close(struct counter_slot *own)
{
	if (!own->guest)
		return;
	add_guest(own);
	stp_list_remove(&own->guest_node);
	munmap(own->guest, sizeof(*own->guest));
	close(own->fd);
}

void counter_slot_read(const struct counter_slot *own, struct stp_counters *counted)
{
	for (int i = 0; i < STP_NUM_COUNTERS; i++)
		counted->value[i] = stp_read_once(&own->counters->value[i]) - own->start.value[i];
}

struct stp_pma *totals_pma(void)
{
	return pma;
}

struct kv_file *totals_kv_file(void)
{
	return &kv_file;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "rail_counters.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libstp/control/messages.h"
#include "saver.h"
#include "totals.h"
#include "utils/counters/spool.h"
#include "utils/counters/state_dir.h"
#include "utils/stpd/base/store.h"

#define MAX_RAILS 64

/* A rail has counted `past`, and what each of its slots has gained since `start`. */
struct kept {
	struct kept_rail {
		char netdev[IF_NAMESIZE]; /* empty in a free place */
		struct stp_counters past;
	} rails[MAX_RAILS];
	u8 rail_of_slot[STP_MAX_CONTEXTS + 1]; /* its place plus one, or zero */
	struct stp_counters start[STP_MAX_CONTEXTS + 1];
};

struct rail_counters {
	u32 place;
	struct stp_pma pma;
	struct kv_file kv_file;
};

static struct rail_counters *loaded[MAX_RAILS];
static struct stp_settings daemon_settings;

static struct kept *kept(void)
{
	static struct kept *memory;

	if (!memory)
		memory = store_memory(STORE_RAILS, sizeof(*memory));
	return memory;
}

static bool collect(struct stp_pma *pma, struct stp_port_counters *port)
{
	struct stp_counters sum;

	rail_counters_read(stp_container_of(pma, struct rail_counters, pma), &sum);
	stp_port_counters_derive(port, &sum);
	return true;
}

/* A client chooses the name, so only that of a real interface becomes part of a file's. */
static void load_file(struct kv_file *kv_file, const char *netdev)
{
	char extension[NAME_MAX], path[PATH_MAX] = "";

	(void)snprintf(extension, sizeof(extension), "rail-%s." SAVED_COUNTERS_EXTENSION, netdev);
	if (*totals_kv_file()->path && !strpbrk(netdev, ":/") && if_nametoindex(netdev))
		state_path_of_device(path, &daemon_settings, extension);
	spool_load(kv_file, path);
}

static struct rail_counters *load(u32 place, const char netdev[IF_NAMESIZE])
{
	struct kept_rail *entry = &kept()->rails[place];
	struct rail_counters *rail = loaded[place] ? loaded[place] : malloc(sizeof(*rail));

	if (!rail || loaded[place])
		return rail;
	*rail = (struct rail_counters){ .place = place, .pma = { .collect = collect, .port = 1 } };
	load_file(&rail->kv_file, netdev);
	saved_counters_get_pma(&rail->kv_file, &rail->pma);
	if (!*entry->netdev) {
		saved_counters_get_totals(&rail->kv_file, &entry->past);
		memcpy(entry->netdev, netdev, IF_NAMESIZE);
	}
	loaded[place] = rail;
	return rail;
}

struct rail_counters *rail_counters_of(const char netdev[IF_NAMESIZE])
{
	for (u32 place = 0; place < MAX_RAILS; place++) {
		const char *name = kept()->rails[place].netdev;

		if (!*name || !strcmp(name, netdev))
			return load(place, netdev);
	}
	return NULL;
}

static void save_place(u32 place)
{
	struct rail_counters *rail = load(place, kept()->rails[place].netdev);

	if (rail)
		rail_counters_save(rail);
}

void rail_counters_start(const struct stp_settings *settings)
{
	daemon_settings = *settings;
}

void rail_counters_stop(void)
{
	for (u32 place = 0; place < MAX_RAILS && *kept()->rails[place].netdev; place++)
		save_place(place);
}

static void add_gain(struct stp_counters *sum, const struct stp_counters *now, u32 slot)
{
	for (int i = 0; i < STP_NUM_COUNTERS; i++)
		sum->value[i] += now->value[i] - kept()->start[slot].value[i];
}

void rail_counters_assign(struct rail_counters *rail, u32 slot)
{
	u32 before = kept()->rail_of_slot[slot];
	struct stp_counters now;

	if (!rail && !before)
		return;
	totals_read_slot(slot, &now);
	if (before)
		add_gain(&kept()->rails[before - 1].past, &now, slot);
	kept()->start[slot] = now;
	kept()->rail_of_slot[slot] = rail ? rail->place + 1 : 0;
	if (before)
		save_place(before - 1);
}

void rail_counters_count(struct rail_counters *rail, enum stp_counter which)
{
	totals_count(which, 1);
	if (rail)
		kept()->rails[rail->place].past.value[which]++;
}

void rail_counters_read(const struct rail_counters *rail, struct stp_counters *sum)
{
	/* This also brings the slots of guests up to date. */
	totals_read(sum);
	if (!rail)
		return;
	*sum = kept()->rails[rail->place].past;
	for (u32 slot = 1; slot <= STP_MAX_CONTEXTS; slot++) {
		struct stp_counters now;

		if (kept()->rail_of_slot[slot] != rail->place + 1)
			continue;
		totals_read_slot(slot, &now);
		add_gain(sum, &now, slot);
	}
}

struct stp_pma *rail_counters_pma(struct rail_counters *rail)
{
	return rail ? &rail->pma : totals_pma();
}

void rail_counters_save(struct rail_counters *rail)
{
	struct stp_counters sum;

	if (!rail) {
		(void)totals_save();
		return;
	}
	/* In this order, the PMA is never ahead of the totals. */
	stp_pma_sample(&rail->pma);
	rail_counters_read(rail, &sum);
	saved_counters_set_totals(&rail->kv_file, &sum);
	saved_counters_set_pma(&rail->kv_file, &rail->pma);
	(void)kv_file_save(&rail->kv_file, false);
	saver_wake();
}

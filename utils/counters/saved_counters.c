// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "saved_counters.h"

#include <fcntl.h>

#include "spool.h"
#include "state_dir.h"
#include "live_file.h"

#define TOTAL	"total"
#define SEEN	"seen"
#define POLICY	"policy"
#define CONSENT "allow_remote_clears"

void saved_counters_get_totals(const struct kv_file *kv_file, struct stp_counters *totals)
{
	for (int i = 0; i < STP_NUM_COUNTERS; i++)
		totals->value[i] = kv_file_get(kv_file, TOTAL, stp_counter_info[i].name);
}

bool saved_counters_load_stored(struct kv_file *kv_file, const struct stp_settings *settings,
				struct stp_counters *totals)
{
	char path[PATH_MAX];
	bool found;

	state_path_of_device(path, settings, SAVED_COUNTERS_EXTENSION);
	found = kv_file_load(kv_file, path);
	saved_counters_get_totals(kv_file, totals);
	state_path_of_device(path, settings, LIVE_FILE_EXTENSION);
	live_file_recover(path, totals);
	return found;
}

/* Live counters are opened first, since they are removed once the saved file has them. */
void saved_counters_load(struct kv_file *kv_file, const struct stp_settings *settings,
			 struct stp_counters *totals)
{
	char live[PATH_MAX], released[PATH_MAX], path[PATH_MAX];
	int live_fd, released_fd;

	spool_find(settings);
	spool_live_path(live);
	state_path_of_device(released, settings, LIVE_FILE_EXTENSION);
	live_fd = open(live, O_RDONLY | O_CLOEXEC);
	released_fd = open(released, O_RDONLY | O_CLOEXEC);

	state_path_of_device(path, settings, SAVED_COUNTERS_EXTENSION);
	spool_load(kv_file, path);
	saved_counters_get_totals(kv_file, totals);
	live_file_recover_opened(released_fd, released, totals);
	live_file_recover_opened(live_fd, live, totals);
}

void saved_counters_set_totals(struct kv_file *kv_file, const struct stp_counters *totals)
{
	for (int i = 0; i < STP_NUM_COUNTERS; i++)
		kv_file_set(kv_file, TOTAL, stp_counter_info[i].name, totals->value[i]);
}

void saved_counters_get_port(const struct kv_file *kv_file, const char *section,
			     struct stp_port_counters *port)
{
	for (int i = 0; i < STP_NUM_PORT_COUNTERS; i++)
		port->value[i] = kv_file_get(kv_file, section, stp_port_counter_info[i].name);
}

void saved_counters_set_port(struct kv_file *kv_file, const char *section,
			     const struct stp_port_counters *port)
{
	for (int i = 0; i < STP_NUM_PORT_COUNTERS; i++)
		kv_file_set(kv_file, section, stp_port_counter_info[i].name, port->value[i]);
}

void saved_counters_get_pma(const struct kv_file *kv_file, struct stp_pma *pma)
{
	pma->allows_remote_clears = kv_file_get(kv_file, POLICY, CONSENT);
	saved_counters_get_port(kv_file, SEEN, &pma->totals);
	for (int i = 0; i < STP_PMA_NUM_ATTRIBUTES; i++) {
		stp_pma_for_each_field(field, &stp_pma_attributes[i])
			pma->shown[i][field->counter] =
				kv_file_get(kv_file, stp_pma_attributes[i].name,
					    stp_port_counter_info[field->counter].name);
	}
}

void saved_counters_set_pma(struct kv_file *kv_file, const struct stp_pma *pma)
{
	kv_file_set(kv_file, POLICY, CONSENT, pma->allows_remote_clears);
	saved_counters_set_port(kv_file, SEEN, &pma->totals);
	for (int i = 0; i < STP_PMA_NUM_ATTRIBUTES; i++) {
		stp_pma_for_each_field(field, &stp_pma_attributes[i])
			kv_file_set(kv_file, stp_pma_attributes[i].name,
				    stp_port_counter_info[field->counter].name,
				    pma->shown[i][field->counter]);
	}
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "harvest_file.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "state_dir.h"

#define SOURCE	     "source"
#define SILENT_SINCE "silent_since"
#define TOTAL	     "total"
#define READING	     "reading"
#define LOSSES	     "losses"

void harvest_path(char path[PATH_MAX], struct harvest_port port, const char *extension)
{
	char name[sizeof("lid-65535.port-255")];

	(void)snprintf(name, sizeof(name), "lid-%u.port-%u", port.lid, port.number);
	state_path(path, name, extension);
}

size_t harvest_find(struct harvest_port *port)
{
	char pattern[sizeof("lid-65535.port-*." SAVED_COUNTERS_EXTENSION)];
	DIR *listing = state_dir_open();
	const struct dirent *entry;
	u8 wanted = port->number;
	size_t count = 0;

	if (!listing)
		return 0;
	(void)snprintf(pattern, sizeof(pattern), "lid-%u.port-*." SAVED_COUNTERS_EXTENSION,
		       port->lid);
	while ((entry = readdir(listing))) {
		u8 number;

		if (fnmatch(pattern, entry->d_name, 0))
			continue;
		number = strtoul(strrchr(entry->d_name, '-') + 1, NULL, 10);
		if (!count++ || number == wanted)
			port->number = number;
	}
	closedir(listing);
	return count;
}

bool harvest_load(struct kv_file *kv_file, struct harvest_port port, struct harvest *harvest)
{
	char path[PATH_MAX];
	bool found;

	harvest_path(path, port, SAVED_COUNTERS_EXTENSION);
	found = kv_file_load(kv_file, path);
	saved_counters_get_port(kv_file, TOTAL, &harvest->totals);
	saved_counters_get_port(kv_file, READING, &harvest->readings);
	saved_counters_get_port(kv_file, LOSSES, &harvest->losses);
	harvest->silent_since = kv_file_get(kv_file, SOURCE, SILENT_SINCE);
	return found;
}

int harvest_save(struct kv_file *kv_file, struct harvest_port port, const struct harvest *harvest)
{
	kv_file_set(kv_file, SOURCE, "lid", port.lid);
	kv_file_set(kv_file, SOURCE, "port", port.number);
	kv_file_set(kv_file, SOURCE, SILENT_SINCE, harvest->silent_since);
	saved_counters_set_port(kv_file, TOTAL, &harvest->totals);
	saved_counters_set_port(kv_file, READING, &harvest->readings);
	saved_counters_set_port(kv_file, LOSSES, &harvest->losses);
	return kv_file_save(kv_file, false);
}

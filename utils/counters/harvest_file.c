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
	char pattern[sizeof("lid-65535.port-*." LEDGER_EXTENSION)];
	DIR *listing = state_dir_open();
	const struct dirent *entry;
	u8 wanted = port->number;
	size_t count = 0;

	if (!listing)
		return 0;
	(void)snprintf(pattern, sizeof(pattern), "lid-%u.port-*." LEDGER_EXTENSION, port->lid);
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

bool harvest_load(struct sheet *sheet, struct harvest_port port, struct harvest *harvest)
{
	char path[PATH_MAX];
	bool found;

	harvest_path(path, port, LEDGER_EXTENSION);
	found = sheet_load(sheet, path);
	ledger_get_port(sheet, TOTAL, &harvest->totals);
	ledger_get_port(sheet, READING, &harvest->readings);
	ledger_get_port(sheet, LOSSES, &harvest->losses);
	harvest->silent_since = sheet_get(sheet, SOURCE, SILENT_SINCE);
	return found;
}

int harvest_save(struct sheet *sheet, struct harvest_port port, const struct harvest *harvest)
{
	sheet_set(sheet, SOURCE, "lid", port.lid);
	sheet_set(sheet, SOURCE, "port", port.number);
	sheet_set(sheet, SOURCE, SILENT_SINCE, harvest->silent_since);
	ledger_set_port(sheet, TOTAL, &harvest->totals);
	ledger_set_port(sheet, READING, &harvest->readings);
	ledger_set_port(sheet, LOSSES, &harvest->losses);
	return sheet_save(sheet, false);
}

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A versioned text file of named 64-bit numbers. docs/counters.md gives the format. */
#ifndef STP_COUNTERS_SHEET_H
#define STP_COUNTERS_SHEET_H

#include <limits.h>

#include "libstp/engine/base/base.h"

#define SHEET_KEY_SIZE 96

/* Its key is a section, a dot and a name. */
struct sheet_line {
	char key[SHEET_KEY_SIZE];
	u64 value;
};

/* It keeps the lines that nobody asks for, so a newer release's counters outlive an older one. */
struct sheet {
	char path[PATH_MAX]; /* empty for one that is only in memory */
	struct sheet_line *lines;
	size_t count;
	bool is_changed;
};

/*
 * Returns whether there was a good file. If not the sheet is empty, and a bad file has been set
 * aside with a message.
 */
bool sheet_load(struct sheet *sheet, const char *path);
void sheet_free(struct sheet *sheet);

/* Replaces the file in one step, if a line has changed. Returns 0 or a negative errno. */
int sheet_save(struct sheet *sheet, bool wait_for_disk);

/* A line that is missing counts as zero. */
u64 sheet_get(const struct sheet *sheet, const char *section, const char *name);
void sheet_set(struct sheet *sheet, const char *section, const char *name, u64 value);

/* Returns the line's name if it is in the section, or else NULL. */
const char *sheet_name_in(const struct sheet_line *line, const char *section);

/* Renames a file that cannot be used, and says so. */
void set_aside(const char *path, const char *problem);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A versioned text file of named 64-bit numbers. stpd(1) gives the format. */
#ifndef STP_UTILS_COUNTERS_KV_FILE_H
#define STP_UTILS_COUNTERS_KV_FILE_H

#include <limits.h>

#include "libstp/engine/base/base.h"

#define KV_FILE_KEY_SIZE 96

/* Its key is a section, a dot and a name. */
struct kv_file_line {
	char key[KV_FILE_KEY_SIZE];
	u64 value;
};

/* It keeps the lines that nobody asks for, so a newer release's counters outlive an older one. */
struct kv_file {
	char path[PATH_MAX]; /* empty for one that is only in memory */
	struct kv_file_line *lines;
	size_t count;
	bool is_changed;
};

/*
 * Returns whether there was a good file. If not, `kv_file` is empty, and a bad file has been set
 * aside with a message.
 */
bool kv_file_load(struct kv_file *kv_file, const char *path);
void kv_file_free(struct kv_file *kv_file);

/* Replaces the file in one step, if a line has changed. Returns 0 or a negative errno. */
int kv_file_save(struct kv_file *kv_file, bool wait_for_disk);

/* A line that is missing counts as zero. */
u64 kv_file_get(const struct kv_file *kv_file, const char *section, const char *name);
void kv_file_set(struct kv_file *kv_file, const char *section, const char *name, u64 value);

/* Returns the line's name if it is in the section, or else NULL. */
const char *kv_file_name_in(const struct kv_file_line *line, const char *section);

/* Renames a file that cannot be used, and says so. */
void set_aside(const char *path, const char *problem);

#endif

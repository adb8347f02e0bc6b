// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "kv_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "libstp/engine/wire/icrc.h"
#include "libstp/os/log.h"

#define FORMAT	  "stp-counters"
#define VERSION	  1
#define CHECKSUM  "crc32"
#define DAMAGED	  "is damaged"
#define LINE_SIZE (KV_FILE_KEY_SIZE + sizeof(" 18446744073709551615\n"))

const char *kv_file_name_in(const struct kv_file_line *line, const char *section)
{
	size_t length = strlen(section);

	return strncmp(line->key, section, length) != 0 || line->key[length] != '.'
		       ? NULL
		       : line->key + length + 1;
}

static struct kv_file_line *find(const struct kv_file *kv_file, const char *section,
				 const char *name)
{
	for (size_t i = 0; i < kv_file->count; i++) {
		const char *found = kv_file_name_in(&kv_file->lines[i], section);

		if (found && !strcmp(found, name))
			return &kv_file->lines[i];
	}
	return NULL;
}

static void append(struct kv_file *kv_file, const struct kv_file_line *line)
{
	kv_file->lines = reallocarray(kv_file->lines, kv_file->count + 1, sizeof(*line));
	if (!kv_file->lines) {
		/* To go on would be to replace the file with a part of it. */
		stp_complain("out of memory");
		exit(EXIT_FAILURE);
	}
	kv_file->lines[kv_file->count++] = *line;
}

u64 kv_file_get(const struct kv_file *kv_file, const char *section, const char *name)
{
	const struct kv_file_line *line = find(kv_file, section, name);

	return line ? line->value : 0;
}

void kv_file_set(struct kv_file *kv_file, const char *section, const char *name, u64 value)
{
	struct kv_file_line *line = find(kv_file, section, name), added = { .value = value };

	kv_file->is_changed |= value != (line ? line->value : 0);
	if (line) {
		line->value = value;
	} else if (value) {
		(void)snprintf(added.key, sizeof(added.key), "%s.%s", section, name);
		append(kv_file, &added);
	}
}

/* Adds the line's bytes to `crc`. */
static bool read_line(FILE *file, struct kv_file_line *line, u32 *crc)
{
	char text[LINE_SIZE], *space, *end;

	if (!fgets(text, sizeof(text), file))
		return false;
	*crc = stp_host_crc32(*crc, text, strlen(text));
	space = strchr(text, ' ');
	if (!space || space - text >= KV_FILE_KEY_SIZE)
		return false;
	*space = '\0';
	memcpy(line->key, text, space + 1 - text);
	line->value = strtoull(space + 1, &end, 10);
	return end > space + 1 && *end == '\n';
}

/* Returns what is wrong with the file, or NULL. */
static const char *parse(struct kv_file *kv_file, FILE *file)
{
	struct kv_file_line line;
	u32 crc = 0;

	if (!read_line(file, &line, &crc) || strcmp(line.key, FORMAT) != 0)
		return DAMAGED;
	if (line.value != VERSION)
		return "is of an unknown version";
	for (u32 before = crc; read_line(file, &line, &crc); before = crc) {
		if (!strcmp(line.key, CHECKSUM))
			return line.value == before && fgetc(file) == EOF ? NULL : DAMAGED;
		append(kv_file, &line);
	}
	return DAMAGED;
}

void set_aside(const char *path, const char *problem)
{
	char aside[PATH_MAX + sizeof(".bad-") + 20];

	(void)snprintf(aside, sizeof(aside), "%s.bad-%lld", path, (long long)time(NULL));
	if (rename(path, aside))
		stp_complain("%s %s, and cannot be set aside: %m", path, problem);
	else
		stp_complain("%s %s; it is set aside as %s", path, problem, aside);
}

bool kv_file_load(struct kv_file *kv_file, const char *path)
{
	FILE *file = fopen(path, "re");
	const char *problem = "cannot be read";

	*kv_file = (struct kv_file){ 0 };
	(void)snprintf(kv_file->path, sizeof(kv_file->path), "%s", path);
	if (file) {
		problem = parse(kv_file, file);
		fclose(file);
	} else if (errno != EACCES) {
		/* The file may be good, so what could not be read must not be replaced. */
		if (errno != ENOENT)
			*kv_file->path = '\0';
		return false;
	}
	if (problem) {
		kv_file->count = 0;
		set_aside(path, problem);
	}
	return !problem;
}

void kv_file_free(struct kv_file *kv_file)
{
	free(kv_file->lines);
	*kv_file = (struct kv_file){ 0 };
}

static void write_line(FILE *file, const char *key, u64 value, u32 *crc)
{
	char text[LINE_SIZE];
	int length = snprintf(text, sizeof(text), "%s %" PRIu64 "\n", key, value);

	*crc = stp_host_crc32(*crc, text, length);
	fputs(text, file);
}

static bool write_lines(const struct kv_file *kv_file, FILE *file)
{
	u32 crc = 0;

	write_line(file, FORMAT, VERSION, &crc);
	for (size_t i = 0; i < kv_file->count; i++)
		write_line(file, kv_file->lines[i].key, kv_file->lines[i].value, &crc);
	write_line(file, CHECKSUM, crc, &crc);
	return !fflush(file) && !ferror(file);
}

int kv_file_save(struct kv_file *kv_file, bool wait_for_disk)
{
	char draft[PATH_MAX + sizeof(".new")];
	FILE *file;
	int error = 0;

	if (!kv_file->is_changed || !*kv_file->path)
		return 0;
	(void)snprintf(draft, sizeof(draft), "%s.new", kv_file->path);
	file = fopen(draft, "we");
	if (!file)
		return -errno;
	if (!write_lines(kv_file, file) || (wait_for_disk && fdatasync(fileno(file))) ||
	    rename(draft, kv_file->path)) {
		error = -errno;
		unlink(draft);
	}
	fclose(file);
	kv_file->is_changed = error;
	return error;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "spool.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "libstp/engine/wire/icrc.h"
#include "libstp/os/fds.h"
#include "state_dir.h"

#define NUM_PLACES 4

/* A file gets this ending while it is being stored, so that a newer one can take its name. */
#define LEAVING ".leaving"

static char folder[PATH_MAX - 2 * NAME_MAX];

/* Devices whose files are stored apart have spools apart. */
static bool name_folder(const struct stp_settings *settings, size_t place)
{
	const char *parents[NUM_PLACES] = { "/dev/shm", getenv("XDG_RUNTIME_DIR"), getenv("TMPDIR"),
					    "/tmp" };
	char stored[PATH_MAX];

	state_path_of_device(stored, settings, "");
	return *stored && parents[place] && *parents[place] == '/' &&
	       snprintf(folder, sizeof(folder), "%s/stp-counters.%u.%08x", parents[place],
			geteuid(), stp_host_crc32(0, stored, strlen(stored))) < (int)sizeof(folder);
}

static int open_folder(void)
{
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (fd < 0)
		return -errno;
	if (!fstat(fd, &status) && status.st_uid == geteuid())
		return fd;
	close(fd);
	return -EPERM;
}

void spool_find(const struct stp_settings *settings)
{
	for (size_t place = 0; place < NUM_PLACES && !*folder; place++) {
		int fd = name_folder(settings, place) ? open_folder() : -1;

		if (fd < 0)
			*folder = '\0';
		else
			close(fd);
	}
}

/* The last stpd's saver may remove the folder at any moment until it is locked. */
static int make_and_lock(void)
{
	for (;;) {
		struct stat status;
		int fd;

		if (mkdir(folder, 0700) && errno != EEXIST)
			return -errno;
		fd = open_folder();
		if (fd == -ENOENT)
			continue;
		if (fd < 0)
			return fd;
		if (flock(fd, LOCK_SH) || fstat(fd, &status))
			return stp_close_failed(fd);
		if (status.st_nlink)
			return fd;
		close(fd);
	}
}

int spool_hold(const struct stp_settings *settings)
{
	int fd;

	spool_find(settings);
	fd = *folder ? make_and_lock() : -ENOENT;
	for (size_t place = 0; place < NUM_PLACES && fd < 0; place++) {
		if (name_folder(settings, place))
			fd = make_and_lock();
	}
	if (fd < 0)
		*folder = '\0';
	return fd;
}

void spool_live_path(char path[PATH_MAX])
{
	struct statfs filesystem;

	*path = '\0';
	if (!statfs(folder, &filesystem) && filesystem.f_type == TMPFS_MAGIC)
		(void)snprintf(path, PATH_MAX, "%s/live.tallies", folder);
}

static bool load_spooled(struct kv_file *kv_file, const char *name, const char *ending)
{
	char path[PATH_MAX];

	(void)snprintf(path, sizeof(path), "%s/%s%s", folder, name, ending);
	if (kv_file_load(kv_file, path))
		return true;
	kv_file_free(kv_file);
	return false;
}

/* It looks in the order in which a file travels, and so cannot miss one that is on its way. */
bool spool_load(struct kv_file *kv_file, const char *stored)
{
	const char *name = basename(stored);
	bool found;

	if (!*folder || !*stored)
		return kv_file_load(kv_file, stored);
	found = load_spooled(kv_file, name, "") || load_spooled(kv_file, name, LEAVING) ||
		kv_file_load(kv_file, stored);
	if (*kv_file->path)
		(void)snprintf(kv_file->path, sizeof(kv_file->path), "%s/%s", folder, name);
	return found;
}

static bool mark_leaving(const char *path)
{
	char leaving[PATH_MAX];

	(void)snprintf(leaving, sizeof(leaving), "%s" LEAVING, path);
	return !rename(path, leaving);
}

static bool store(const char *path)
{
	char name[NAME_MAX + 1], *extension;
	struct kv_file kv_file;
	bool is_stored = kv_file_load(&kv_file, path);

	(void)snprintf(name, sizeof(name), "%s", basename(path));
	*strrchr(name, '.') = '\0';
	extension = strrchr(name, '.');
	*extension++ = '\0';
	state_path(kv_file.path, name, extension);
	kv_file.is_changed = true;
	is_stored = is_stored && *kv_file.path && !kv_file_save(&kv_file, true) && !unlink(path);
	kv_file_free(&kv_file);
	return is_stored;
}

static bool for_each_file(const char *pattern, bool (*visit)(const char *path))
{
	DIR *listing = opendir(folder);
	const struct dirent *entry;
	bool succeeded = true;

	if (!listing)
		return errno == ENOENT;
	while ((entry = readdir(listing))) {
		char path[PATH_MAX];

		(void)snprintf(path, sizeof(path), "%s/%s", folder, entry->d_name);
		if (!fnmatch(pattern, entry->d_name, FNM_EXTMATCH))
			succeeded &= visit(path);
	}
	closedir(listing);
	return succeeded;
}

bool spool_drain(void)
{
	return for_each_file("*.@(counters|pma)", mark_leaving) &&
	       for_each_file("*.@(counters|pma)" LEAVING, store);
}

void spool_remove(void)
{
	(void)rmdir(folder);
}

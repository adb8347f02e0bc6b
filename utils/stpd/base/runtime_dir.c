// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "runtime_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#define PREFIX	   "stpd-runtime."
#define NUM_PLACES 3

/* Leaves room for an instance's name within the path that a reply carries. */
static char directory[224];

/* A live daemon holds a lock on its directory. */
static int lock_fd = -1;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status;
	(void)type;
	(void)walk;
	(void)remove(path);
	return 0;
}

void remove_tree(const char *path)
{
	nftw(path, remove_entry, 1, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static bool is_ours(int fd, const char *path)
{
	struct stat opened, named;

	return !fstat(fd, &opened) && !lstat(path, &named) && opened.st_uid == geteuid() &&
	       opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

static int lock_directory(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		return -errno;
	/* Ownership comes first, so as never to disturb another user's lock. */
	if (is_ours(fd, path) && !flock(fd, LOCK_EX | LOCK_NB) && is_ours(fd, path))
		return fd;
	close(fd);
	return -EBUSY;
}

static void sweep(const char *parent)
{
	DIR *listing = opendir(parent);
	const struct dirent *entry;

	if (!listing)
		return;
	while ((entry = readdir(listing))) {
		char path[PATH_MAX];
		int fd;

		if (fnmatch(PREFIX "??????", entry->d_name, 0) ||
		    snprintf(path, sizeof(path), "%s/%s", parent, entry->d_name) >= PATH_MAX)
			continue;
		fd = lock_directory(path);
		if (fd >= 0) {
			remove_tree(path);
			close(fd);
		}
	}
	closedir(listing);
}

static int create_in(const char *parent)
{
	int fd = -EBUSY;

	/* Another daemon's sweep may take the new directory before it is locked. */
	for (int attempt = 0; attempt < 8 && fd < 0; attempt++) {
		if (snprintf(directory, sizeof(directory), "%s/" PREFIX "XXXXXX", parent) >=
		    (int)sizeof(directory))
			return -ENAMETOOLONG;
		if (!mkdtemp(directory))
			return -errno;
		fd = lock_directory(directory);
		if (fd < 0)
			rmdir(directory);
	}
	return fd;
}

static bool find_place(size_t choice, char parent[PATH_MAX])
{
	const char *paths[NUM_PLACES] = { getenv("XDG_RUNTIME_DIR"), getenv("TMPDIR"), "/tmp" };

	return paths[choice] && *paths[choice] == '/' && realpath(paths[choice], parent);
}

const char *runtime_dir(void)
{
	if (lock_fd >= 0) {
		if (is_ours(lock_fd, directory))
			return directory;
		close(lock_fd);
		lock_fd = -1;
	}
	for (size_t i = 0; i < NUM_PLACES; i++) {
		char parent[PATH_MAX];

		if (!find_place(i, parent))
			continue;
		lock_fd = create_in(parent);
		if (lock_fd >= 0) {
			sweep(parent);
			return directory;
		}
		errno = -lock_fd;
	}
	return NULL;
}

void runtime_dirs_sweep(void)
{
	char parent[PATH_MAX];

	for (size_t i = 0; i < NUM_PLACES; i++) {
		if (find_place(i, parent))
			sweep(parent);
	}
}

void runtime_dir_remove(void)
{
	if (lock_fd >= 0)
		remove_tree(directory);
}

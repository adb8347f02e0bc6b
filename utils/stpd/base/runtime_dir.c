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

#define PREFIX "stpd-runtime."

static struct directory {
	char path[224]; /* leaves room for a tree's name in the path that a reply carries */
	int lock;	/* a live daemon holds one; zero while there is no directory */
} directories[NUM_RUNTIME_PLACES];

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

static int create_in(const char *parent, struct directory *directory)
{
	int fd = -EBUSY;

	/* Another daemon's sweep may take the new directory before it is locked. */
	for (int attempt = 0; attempt < 8 && fd < 0; attempt++) {
		if (snprintf(directory->path, sizeof(directory->path), "%s/" PREFIX "XXXXXX",
			     parent) >= (int)sizeof(directory->path))
			return -ENAMETOOLONG;
		if (!mkdtemp(directory->path))
			return -errno;
		fd = lock_directory(directory->path);
		if (fd < 0)
			rmdir(directory->path);
	}
	return fd;
}

static bool find_place(size_t choice, char parent[PATH_MAX])
{
	const char *paths[NUM_RUNTIME_PLACES] = { getenv("XDG_RUNTIME_DIR"), getenv("TMPDIR"),
						  "/tmp", "/dev/shm" };

	return paths[choice] && *paths[choice] == '/' && realpath(paths[choice], parent);
}

const char *runtime_dir(size_t place)
{
	struct directory *directory = &directories[place];
	char parent[PATH_MAX];
	int lock;

	if (directory->lock && is_ours(directory->lock, directory->path))
		return directory->path;
	if (directory->lock)
		close(directory->lock);
	directory->lock = 0;
	lock = find_place(place, parent) ? create_in(parent, directory) : -ENOENT;
	if (lock < 0) {
		errno = -lock;
		return NULL;
	}
	directory->lock = lock;
	sweep(parent);
	return directory->path;
}

int runtime_dir_make(void)
{
	for (size_t place = 0; place < NUM_RUNTIME_PLACES; place++) {
		if (runtime_dir(place))
			return directories[place].lock;
	}
	return -errno;
}

void runtime_dirs_sweep(void)
{
	char parent[PATH_MAX];

	for (size_t place = 0; place < NUM_RUNTIME_PLACES; place++) {
		if (find_place(place, parent))
			sweep(parent);
	}
}

void runtime_dirs_remove(void)
{
	for (size_t place = 0; place < NUM_RUNTIME_PLACES; place++) {
		if (directories[place].lock)
			remove_tree(directories[place].path);
	}
}

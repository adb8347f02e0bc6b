// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "kernel_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hook.h"
#include "libstp/control/nodes.h"
#include "libstp/control/settings.h"

#define NODES "/dev/infiniband"

const char *chosen_kernel_device(void)
{
	const char *name = secure_getenv(STP_KERNEL_DEVICE_VARIABLE);

	return name && *name ? name : NULL;
}

static int open_folder(int at, const char *path)
{
	return NEXT(openat)(at, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* Reads the name of the device that has the kernel's uverbsN or umadN. */
static bool read_owner(const char *node, char owner[STP_DEVICE_NAME_SIZE + 1])
{
	char path[PATH_MAX / 8];
	ssize_t length;
	int fd;

	(void)snprintf(path, sizeof(path), "/sys/class/infiniband_%s/%s/ibdev",
		       strncmp(node, "uverbs", strlen("uverbs")) ? "mad" : "verbs", node);
	fd = NEXT(openat)(AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	length = read(fd, owner, STP_DEVICE_NAME_SIZE + 1);
	close(fd);
	if (length > 0)
		owner[length - 1] = '\0';
	return length > 0;
}

bool is_umad_of(const struct device_path *path, const char *device)
{
	char owner[STP_DEVICE_NAME_SIZE + 1];

	return !strcmp(path->folder, NODES) && !strncmp(path->entry, "umad", strlen("umad")) &&
	       read_owner(path->entry, owner) && !strcmp(owner, device);
}

/* Returns the type of an entry, or zero if there is none. */
static mode_t type_of(int folder, const char *entry)
{
	struct stat status;

	return NEXT(fstatat)(folder, entry, &status, AT_SYMLINK_NOFOLLOW) ? 0
									  : status.st_mode & S_IFMT;
}

/* `ours` is /dev/infiniband or a folder in /sys/class, as the tree has them. */
static bool serves_namesake(int ours, const char *node)
{
	char owner[STP_DEVICE_NAME_SIZE + 1], path[PATH_MAX / 8];
	const char *root = type_of(ours, "rdma_cm") ? "../.." : "../../..";

	if (!read_owner(node, owner))
		return false;
	(void)snprintf(path, sizeof(path), "%s/sys/class/infiniband/%s", root, owner);
	return S_ISDIR(type_of(ours, path));
}

/* A device of the kernel that has the name of one of ours is hidden, and so are its nodes. */
static bool is_shown(int kernels, int ours, const char *entry)
{
	mode_t in_tree = type_of(ours, entry);

	return (!in_tree || S_ISLNK(in_tree)) && type_of(kernels, entry) &&
	       !serves_namesake(ours, entry);
}

/* Goes through one folder, and brings the links in `ours` for its entries up to date. */
static void update_links(int listed, int kernels, int ours, const char *folder)
{
	int fd = open_folder(listed, ".");
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);
	char target[PATH_MAX / 8];
	struct dirent *entry;

	if (!listing) {
		close(fd);
		return;
	}
	while ((entry = readdir(listing))) {
		(void)snprintf(target, sizeof(target), "%s/%s", folder, entry->d_name);
		if (is_shown(kernels, ours, entry->d_name))
			(void)!symlinkat(target, ours, entry->d_name);
		else if (S_ISLNK(type_of(ours, entry->d_name)))
			unlinkat(ours, entry->d_name, 0);
	}
	closedir(listing);
}

bool is_left_to_kernel(const struct device_path *path, const char *tree)
{
	int kernels = open_folder(AT_FDCWD, path->folder), ours;
	char in_tree[PATH_MAX / 8];
	bool is_left;

	if (kernels < 0)
		return false;
	(void)snprintf(in_tree, sizeof(in_tree), "%s%s", tree, path->folder);
	ours = open_folder(AT_FDCWD, in_tree);
	if (ours < 0) {
		close(kernels);
		return true;
	}
	is_left = *path->entry && is_shown(kernels, ours, path->entry);
	if (!*path->entry) {
		update_links(ours, kernels, ours, path->folder);
		update_links(kernels, kernels, ours, path->folder);
	}
	close(ours);
	close(kernels);
	return is_left;
}

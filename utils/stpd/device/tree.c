// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sysfs.h"
#include "utils/stpd/base/runtime_dir.h"

void tree_add_device(struct tree *tree, const struct gid_table *table,
		     struct counter_source counters)
{
	tree->devices[tree->num_devices++] =
		(struct tree_device){ .table = table, .counters = counters };
}

static int publish_in(struct tree *tree, const char *parent)
{
	static unsigned int serial;
	int error;

	if (!parent)
		return -errno;
	(void)snprintf(tree->path, sizeof(tree->path), "%s/view-%u", parent, serial++);
	error = mkdir(tree->path, 0755) ? -errno : 0;
	for (u32 i = 0; i < tree->num_devices && !error; i++) {
		struct tree_device *device = &tree->devices[i];

		device->shown = *device->table;
		error = sysfs_update(tree->path, i, NULL, &device->shown);
		if (!error)
			error = counter_files_create(tree->path, i, device->counters,
						     &device->counter_files);
	}
	if (error)
		tree_withdraw(tree);
	return error;
}

int tree_publish(struct tree *tree)
{
	int error = -ENOENT;

	if (*tree->path && !access(tree->path, F_OK))
		return 0;
	tree_withdraw(tree);
	for (size_t place = 0; place < NUM_RUNTIME_PLACES && error; place++)
		error = publish_in(tree, runtime_dir(place));
	return error;
}

void tree_refresh(struct tree *tree)
{
	for (u32 i = 0; i < tree->num_devices && *tree->path; i++) {
		struct tree_device *device = &tree->devices[i];

		if (!sysfs_update(tree->path, i, &device->shown, device->table))
			device->shown = *device->table;
	}
}

void tree_withdraw(struct tree *tree)
{
	int root;

	if (!*tree->path)
		return;
	/* "sys" goes first and at once, which tells programs to ask anew. */
	root = open(tree->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	(void)renameat(root, "sys", root, "withdrawn");
	close(root);
	for (u32 i = 0; i < tree->num_devices; i++) {
		counter_files_release(tree->devices[i].counter_files);
		tree->devices[i].counter_files = NULL;
	}
	remove_tree(tree->path);
	*tree->path = '\0';
}

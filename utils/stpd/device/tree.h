/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The directory that stands for "/" to the programs that see one set of devices. */
#ifndef STPD_DEVICE_TREE_H
#define STPD_DEVICE_TREE_H

#include "gid_table.h"
#include "utils/stpd/counters/counter_files.h"

struct tree {
	char path[256]; /* empty while there is none */
	u32 num_devices;
	struct tree_device {
		const struct gid_table *table;
		struct counter_source counters;
		struct counter_files *counter_files;
		struct gid_table shown;
	} devices[STP_MAX_NETDEVS];
};

/* For a tree that starts zeroed and is not yet published. `table` must outlast it. */
void tree_add_device(struct tree *tree, const struct gid_table *table,
		     struct counter_source counters);

/* Makes sure that the directory exists. Returns 0 or a negative errno. */
int tree_publish(struct tree *tree);

/* Catches up with the tables. */
void tree_refresh(struct tree *tree);

void tree_withdraw(struct tree *tree);

#endif

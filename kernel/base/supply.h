/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The engine's memory. Whoever has the engine never sleeps for memory, since reclaim and a cgroup's
 * throttling may take any time. A command brings what it is known to need, and takes away what it
 * has freed. If it finds itself short, it gives the engine up, fetches that too, and tries again.
 */
#ifndef STP_KERNEL_BASE_SUPPLY_H
#define STP_KERNEL_BASE_SUPPLY_H

#include <linux/list.h>
#include <linux/types.h>

#define STP_SUPPLY_ITEMS 8

/* It starts zeroed, on its command's stack. */
struct stp_supply {
	struct list_head node;
	const struct task_struct *task;
	struct stp_supply_item {
		void *memory;
		u32 size;
		bool is_ring;
	} items[STP_SUPPLY_ITEMS];
	void *freed[STP_SUPPLY_ITEMS];
	u8 num_items, num_freed;
	bool was_short;
};

/* Plans for one call of stp_host_alloc(), or of stp_host_alloc_ring(), with this size. */
void stp_supply_plan(struct stp_supply *supply, size_t size, bool is_ring);

/* Fetches what has been planned, and may sleep. stp_supply_settle() follows even if it fails. */
int stp_supply_fetch(struct stp_supply *supply);

/* Between these two, the calling task's engine draws on it. */
void stp_supply_open(struct stp_supply *supply);
void stp_supply_close(struct stp_supply *supply);

/* Frees what is no longer needed. Returns whether the command with this result should try again. */
bool stp_supply_settle(struct stp_supply *supply, int result);

#endif

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Making a file-backed region durable. The owner and its peers store to the region unseen, so the
 * pages that have changed are found by comparing them with the file's. It is all done by a worker,
 * with the owner's credentials: a process that is being killed could not write.
 */
#include <linux/cred.h>
#include <linux/fs.h>

#include "libstp/core/regions/flush.h"
#include "named.h"

struct waiting_sync {
	struct llist_node node;
	struct stp_sync sync;
};

static bool write_changes(const struct stp_kregion *region, u64 offset, u64 end, void *stored)
{
	for (u32 length; offset < end; offset += length) {
		loff_t read_at = offset, write_at = offset;
		const void *bytes;

		length = min_t(u64, end - offset, PAGE_SIZE);
		bytes = stp_pages_find(region->pages, region->address + offset, &length);
		if (kernel_read(region->file, stored, length, &read_at) != length)
			return false;
		if (memcmp(stored, bytes, length) &&
		    kernel_write(region->file, bytes, length, &write_at) != length)
			return false;
		cond_resched();
	}
	return true;
}

/* What the syncs of a batch ask for is written range by range, and then synced at once. */
static bool make_durable(const struct stp_kregion *region, struct llist_node *batch,
			 bool everything)
{
	void *stored = (void *)__get_free_page(GFP_KERNEL);
	const struct cred *before = override_creds(region->owner);
	const struct waiting_sync *waiting;
	bool succeeded = stored;

	llist_for_each_entry(waiting, batch, node) everything |=
		waiting->sync.length == region->length;
	if (everything)
		succeeded = succeeded && write_changes(region, 0, region->length, stored);
	else
		llist_for_each_entry(waiting, batch, node) succeeded =
			succeeded &&
			write_changes(region, waiting->sync.offset,
				      waiting->sync.offset + waiting->sync.length, stored);
	succeeded = !vfs_fsync(region->file, true) && succeeded;
	revert_creds(before);
	free_page((unsigned long)stored);
	return succeeded;
}

static void serve_waiting(struct work_struct *work)
{
	struct stp_kregion *region = container_of(work, struct stp_kregion, writeback);
	struct llist_node *batch = llist_del_all(&region->syncs);
	bool is_last = READ_ONCE(region->wants_last_sync);
	struct waiting_sync *waiting, *next;
	bool succeeded;

	if (!batch && !is_last)
		return;
	succeeded = make_durable(region, batch, is_last);
	stp_dev_enter(region->dev);
	region->named.has_failed |= !succeeded;
	llist_for_each_entry_safe(waiting, next, batch, node) {
		stp_flush_finish(region->dev->engine, &region->named, &waiting->sync, succeeded);
		kfree(waiting);
	}
	stp_dev_leave(region->dev);
}

void stp_writeback_init(struct stp_kregion *region)
{
	init_llist_head(&region->syncs);
	INIT_WORK(&region->writeback, serve_waiting);
}

bool stp_writeback_begin(struct stp_named *named, const struct stp_sync *sync)
{
	struct waiting_sync *waiting = kmalloc(sizeof(*waiting), GFP_ATOMIC | __GFP_NOWARN);
	struct stp_kregion *region = stp_kregion_of(named);

	if (!waiting)
		return false;
	waiting->sync = *sync;
	llist_add(&waiting->node, &region->syncs);
	queue_work(system_unbound_wq, &region->writeback);
	return true;
}

void stp_writeback_finish(struct stp_kregion *region)
{
	WRITE_ONCE(region->wants_last_sync, true);
	queue_work(system_unbound_wq, &region->writeback);
	flush_work(&region->writeback);
}

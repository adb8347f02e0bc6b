// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Making a file-backed region durable. The owner and its peers store to the region unseen, so what
 * has changed is found by comparing it with a baseline: the region as it was loaded or last written
 * back. No other byte of the file is written, since it may be another process's. It is all done by
 * a worker, with the owner's credentials: a process that is being killed could not write.
 */
#include <linux/cred.h>
#include <linux/fadvise.h>
#include <linux/file.h>
#include <linux/sched/signal.h>
#include <linux/shmem_fs.h>

#include "libstp/engine/extensions/regions/flush.h"
#include "named.h"

struct waiting_sync {
	struct llist_node node;
	struct stp_sync sync;
};

static int write_bytes(const struct stp_kregion *region, loff_t offset, const u8 *bytes, u32 length)
{
	ssize_t written;

	/* A file that has been cut short stays so. */
	if (offset + length > i_size_read(file_inode(region->file)))
		return -ENODATA;
	written = kernel_write(region->file, bytes, length, &offset);
	if (written < 0)
		return written;
	return written == length ? 0 : -EIO;
}

static int write_differences(const struct stp_kregion *region, u64 offset, const u8 *before,
			     const u8 *now, u32 length)
{
	int error = 0;

	for (u32 start = 0, end; !error && start < length; start = end + 1) {
		for (end = start; end < length && before[end] != now[end]; end++)
			;
		if (end > start)
			error = write_bytes(region, offset + start, now + start, end - start);
	}
	return error;
}

/* Within a page of the file. The snapshot keeps file and baseline alike while stores go on. */
static int write_piece(const struct stp_kregion *region, u64 offset, const u8 *bytes, u32 length,
		       u8 *snapshot)
{
	struct page *page = shmem_read_mapping_page(region->baseline->f_mapping, PFN_DOWN(offset));
	int error = 0;
	u8 *before;

	if (IS_ERR(page))
		return PTR_ERR(page);
	before = page_address(page) + offset_in_page(offset);
	if (memcmp(before, bytes, length)) {
		memcpy(snapshot, bytes, length);
		error = write_differences(region, offset, before, snapshot, length);
		if (!error) {
			memcpy(before, snapshot, length);
			set_page_dirty_lock(page);
		}
	}
	put_page(page);
	return error;
}

static int write_range(const struct stp_kregion *region, u64 offset, u64 size, u8 *snapshot)
{
	u64 end = offset + size;
	int error = 0;

	for (u32 length; !error && offset < end; offset += length) {
		const u8 *bytes;

		length = min_t(u64, end - offset, PAGE_SIZE - offset_in_page(offset));
		bytes = stp_pages_find(region->pages, region->address + offset, &length);
		error = write_piece(region, offset, bytes, length, snapshot);
		cond_resched();
	}
	return error;
}

static int write_batch(const struct stp_kregion *region, struct llist_node *batch, bool everything)
{
	u8 *snapshot = (u8 *)__get_free_page(GFP_KERNEL);
	const struct waiting_sync *waiting;
	int error = 0;

	if (!snapshot)
		return -ENOMEM;
	llist_for_each_entry(waiting, batch, node)
		everything |= waiting->sync.length == region->length;
	if (everything)
		error = write_range(region, 0, region->length, snapshot);
	llist_for_each_entry(waiting, batch, node) {
		if (!everything && !error)
			error = write_range(region, waiting->sync.offset, waiting->sync.length,
					    snapshot);
	}
	free_page((unsigned long)snapshot);
	return error;
}

/* A sync succeeds even if the file has lost its end or its last name. */
static int check_intact(const struct stp_kregion *region)
{
	struct kstat status;
	int error = vfs_getattr(&region->file->f_path, &status, STATX_NLINK | STATX_SIZE,
				AT_STATX_SYNC_AS_STAT);

	if (error)
		return error;
	if (!status.nlink)
		return -ENOENT;
	return status.size < region->length ? -ENODATA : 0;
}

/* A page that failed stays cached as if clean. The next region would take it to be on the disk. */
static int sync_file(const struct stp_kregion *region)
{
	int error = vfs_fsync(region->file, true);

	if (error)
		vfs_fadvise(region->file, 0, 0, POSIX_FADV_DONTNEED);
	return error;
}

/* What the syncs of a batch ask for is written range by range, and then synced at once. */
static int make_durable(const struct stp_kregion *region, struct llist_node *batch, bool everything)
{
	const struct cred *before = override_creds(region->owner);
	int write_error = write_batch(region, batch, everything);
	int error = sync_file(region);

	/* An owner may remove a file that it is done with, and then close the region. */
	if (!error && batch)
		error = check_intact(region);
	revert_creds(before);
	return write_error ?: error;
}

/* The owner may have gone, and then nobody else hears of it. */
static void log_loss(const struct stp_kregion *region, int error)
{
	const struct stp_name *name = &region->named.name;

	ibdev_err_ratelimited(&region->dev->ib, "region \"%*pE\" was not saved on %s: %pe\n",
			      (int)name->length, name->text, file_inode(region->file)->i_sb->s_id,
			      ERR_PTR(error));
}

static void report(struct stp_kregion *region, struct llist_node *batch, int error)
{
	const struct waiting_sync *waiting;

	stp_dev_enter(region->dev);
	region->named.has_failed |= error != 0;
	llist_for_each_entry(waiting, batch, node)
		stp_flush_finish(region->dev->engine, &region->named, &waiting->sync, !error);
	stp_dev_leave(region->dev);
}

static void serve_waiting(struct work_struct *work)
{
	struct stp_kregion *region = container_of(work, struct stp_kregion, writeback);
	bool is_last = READ_ONCE(region->wants_last_sync) && !region->is_saved;
	struct llist_node *batch = llist_del_all(&region->syncs);
	struct waiting_sync *waiting, *next;
	int error;

	if (!batch && !is_last)
		return;
	error = make_durable(region, batch, is_last);
	if (is_last && (error || region->named.has_failed))
		log_loss(region, error ?: -EIO);
	mutex_lock(&region->tie);
	if (region->is_orphan)
		region->named.has_failed |= error != 0;
	else
		report(region, batch, error);
	region->is_saved |= is_last;
	mutex_unlock(&region->tie);
	wake_up_all(&region->dev->saves);
	llist_for_each_entry_safe(waiting, next, batch, node)
		kfree(waiting);
}

static int load_page(const struct stp_kregion *region, u64 offset)
{
	struct page *page = shmem_read_mapping_page(region->baseline->f_mapping, PFN_DOWN(offset));
	unsigned long missed;

	if (IS_ERR(page))
		return PTR_ERR(page);
	missed = copy_from_user(page_address(page), u64_to_user_ptr(region->address + offset),
				min_t(u64, region->length - offset, PAGE_SIZE));
	set_page_dirty_lock(page);
	put_page(page);
	return missed ? -EFAULT : 0;
}

/* It is shared memory, which can be swapped out, and so is not charged to the memlock limit. */
static int create_baseline(struct stp_kregion *region)
{
	struct file *baseline =
		shmem_file_setup("stp-baseline", PAGE_ALIGN(region->length), STP_NO_SHMEM_FLAGS);
	int error = 0;

	if (IS_ERR(baseline))
		return PTR_ERR(baseline);
	region->baseline = baseline;
	for (u64 offset = 0; !error && offset < region->length; offset += PAGE_SIZE) {
		error = fatal_signal_pending(current) ? -EINTR : load_page(region, offset);
		cond_resched();
	}
	return error;
}

int stp_writeback_init(struct stp_kregion *region, struct stp_kcontext *context)
{
	struct file *file;

	/* Writing back never makes the file longer, so it needs no limit on that. */
	if (region->length > i_size_read(file_inode(region->lock)))
		return -EINVAL;
	/* Each open file hears of a failed write once, so we need one that nobody else syncs. */
	file = dentry_open(&region->lock->f_path, O_RDWR | O_LARGEFILE, region->owner);
	if (IS_ERR(file))
		return PTR_ERR(file);
	region->file = file;
	init_llist_head(&region->syncs);
	INIT_WORK(&region->writeback, serve_waiting);
	mutex_init(&region->tie);
	region->workers = stp_workers_get(&context->workers);
	return region->workers ? create_baseline(region) : -ENOMEM;
}

void stp_writeback_free(struct stp_kregion *region)
{
	if (region->workers)
		flush_work(&region->writeback);
	stp_workers_put(region->workers);
	if (region->baseline)
		fput(region->baseline);
	if (region->file)
		fput(region->file);
}

bool stp_writeback_begin(struct stp_named *named, const struct stp_sync *sync)
{
	struct waiting_sync *waiting = kmalloc(sizeof(*waiting), GFP_ATOMIC | __GFP_NOWARN);
	struct stp_kregion *region = stp_kregion_of(named);

	if (!waiting)
		return false;
	waiting->sync = *sync;
	llist_add(&waiting->node, &region->syncs);
	queue_work(region->workers->queue, &region->writeback);
	return true;
}

bool stp_writeback_finish(struct stp_kregion *region)
{
	struct stp_dev *dev = region->dev;

	WRITE_ONCE(region->wants_last_sync, true);
	queue_work(region->workers->queue, &region->writeback);
	wait_event(dev->saves, READ_ONCE(region->is_saved) || READ_ONCE(dev->is_leaving));
	mutex_lock(&region->tie);
	region->is_orphan = !region->is_saved;
	mutex_unlock(&region->tie);
	return !region->is_orphan;
}

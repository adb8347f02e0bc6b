// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Naming and closing persistent regions. */
#include "named.h"

#include <linux/cred.h>
#include <linux/file.h>
#include <linux/magic.h>

#include "direct.h"

#define READ_AND_WRITE (FMODE_READ | FMODE_WRITE)

static const struct stp_named_ops named_ops = { stp_writeback_begin, stp_sharing_offer };

static void release(struct stp_kregion *region)
{
	stp_writeback_free(region);
	stp_pages_put(region->pages);
	if (region->memory)
		fput(region->memory);
	if (region->lock)
		fput(region->lock);
	put_cred(region->owner);
	put_device(&region->dev->ib.dev);
	kfree(region);
}

static void release_orphan(struct work_struct *work)
{
	release(container_of(work, struct stp_kregion, freeing));
}

static int take_file(int fd, struct file **file)
{
	if (fd < 0)
		return 0;
	*file = fget(fd);
	if (!*file || ((*file)->f_mode & READ_AND_WRITE) != READ_AND_WRITE)
		return -EBADF;
	if (!S_ISREG(file_inode(*file)->i_mode) || (*file)->f_flags & (O_APPEND | O_DIRECT))
		return -EINVAL;
	return (*file)->f_op->fsync && (*file)->f_op->write_iter ? 0 : -EINVAL;
}

/* Peers open it afresh, which for any other kind of file could have effects. */
static bool may_be_shared(const struct file *memory)
{
	return !memory || file_inode(memory)->i_sb->s_magic == TMPFS_MAGIC;
}

static int measure(struct stp_kregion *region, const struct stp_pd *pd, u32 key)
{
	const struct stp_key *entry = stp_key_find(&pd->engine->keys, key);

	if (!entry || entry->pd != pd || !entry->region.pages)
		return -EINVAL;
	region->address = entry->region.address;
	region->length = entry->region.length;
	return 0;
}

/* Until it has a name, the region can be registered anew. */
static int add(struct stp_kregion *region, struct stp_pd *pd,
	       const struct stp_direct_name_region *request)
{
	const struct stp_key *entry = stp_key_find(&pd->engine->keys, request->key);
	int error;

	if (!entry || !entry->region.pages || entry->region.address != region->address ||
	    entry->region.length != region->length)
		return -EINVAL;
	error = stp_named_add(pd, request->key, &request->name, &region->named);
	if (!error)
		region->pages = stp_pages_get(entry->region.pages);
	return error;
}

int stp_kernel_name_region(const struct stp_direct_call *call,
			   struct stp_direct_name_region *arguments)
{
	struct stp_kregion *region = kzalloc(sizeof(*region), GFP_KERNEL_ACCOUNT);
	int error;

	if (!region)
		return -ENOMEM;
	region->named.ops = &named_ops;
	region->named.is_durable = arguments->file >= 0;
	region->dev = call->dev;
	get_device(&call->dev->ib.dev);
	INIT_WORK(&region->freeing, release_orphan);
	region->owner = get_current_cred();
	INIT_LIST_HEAD(&region->holds);
	error = take_file(arguments->memory, &region->memory);
	if (!error)
		error = take_file(arguments->file, &region->lock);
	if (!error && (arguments->reserved || !may_be_shared(region->memory)))
		error = -EINVAL;
	if (!error)
		error = STP_COMMAND(call->dev, measure(region, call->pd->inner, arguments->key));
	if (!error && region->lock)
		error = stp_writeback_init(region, call->context);
	if (!error)
		error = STP_COMMAND(call->dev, add(region, call->pd->inner, arguments));
	if (error)
		release(region);
	return error;
}

static int claim(struct stp_pd *pd, u32 key, bool may_wait, struct stp_kregion **region)
{
	struct stp_named *named = stp_named_with_key(pd, key);
	bool is_idle;

	if (!named || stp_kregion_of(named)->is_leaving)
		return -EINVAL;
	*region = stp_kregion_of(named);
	is_idle = stp_named_drain(named);
	may_wait &= pd->engine->now < named->close_by;
	is_idle &= stp_sharing_end(*region, !may_wait);
	(*region)->is_leaving = is_idle || !may_wait;
	return (*region)->is_leaving ? 0 : -EAGAIN;
}

/* The name stays until the end, since it keeps the pages from being deregistered. */
static int take_down(struct stp_dev *dev, struct stp_pd *pd, u32 key, bool may_wait)
{
	struct stp_kregion *region = NULL;
	int error = STP_COMMAND(dev, claim(pd, key, may_wait, &region));
	bool is_saved;

	if (error)
		return error;
	is_saved = !region->file || stp_writeback_finish(region);
	stp_dev_enter(dev);
	stp_named_remove(&region->named);
	stp_dev_leave(dev);
	if (!is_saved) {
		queue_work(region->workers->queue, &region->freeing);
		return -EIO;
	}
	error = region->named.has_failed ? -EIO : 0;
	release(region);
	return error;
}

int stp_kernel_unname_region(const struct stp_direct_call *call,
			     struct stp_direct_unname_region *arguments)
{
	return take_down(call->dev, call->pd->inner, arguments->key, true);
}

bool stp_kregion_abandon(struct stp_dev *dev, struct stp_pd *pd, u32 key)
{
	return take_down(dev, pd, key, false) != -EINVAL;
}

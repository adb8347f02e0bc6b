// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Letting a QP's process map a region of its peer on this device. A lease lies in the holder's own
 * memory, which is pinned. The holder can write anything there, so the runner never waits on one.
 */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/nospec.h>

#include "direct.h"
#include "libstp/engine/abi/lease.h"
#include "named.h"

/* A QP has STP_MAX_MAPPINGS of these, or none. The runner's. */
struct stp_hold {
	struct list_head node; /* in its region, until the lease has ended and is idle */
	struct stp_pages *pages;
	atomic_t *state;
	u32 owner_qpn;
};

static struct stp_hold *holds_of(const struct stp_qp *qp)
{
	return qp ? container_of((void *)(uintptr_t)qp->owner, struct stp_kqp, reporter)->holds
		  : NULL;
}

/* Returns whether the holder is idle, and so has finished with the region. */
static bool end_lease(struct stp_hold *hold, bool even_if_busy)
{
	bool is_idle;

	if (list_empty(&hold->node))
		return true;
	is_idle = !(atomic_fetch_andnot(STP_LEASE_VALID, hold->state) & STP_LEASE_BUSY);
	/* Its copy may land after the last write-back, so it must not count. */
	if (!is_idle && even_if_busy)
		atomic_add(STP_LEASE_TICKET_STEP, hold->state);
	if (is_idle || even_if_busy)
		list_del_init(&hold->node);
	return is_idle;
}

bool stp_sharing_end(struct stp_kregion *region, bool even_if_busy)
{
	struct stp_hold *hold, *next;
	bool all_idle = true;

	list_for_each_entry_safe(hold, next, &region->holds, node)
		all_idle &= end_lease(hold, even_if_busy);
	return all_idle;
}

/* A key needs nothing here: a named one cannot change until stp_sharing_end() has been called. */
void stp_sharing_revoke(struct stp_engine *engine, const struct stp_qp *qp)
{
	struct stp_hold *own = holds_of(qp);
	struct stp_hold *peers = holds_of(stp_engine_find_qp(engine, qp->attr.dest_qpn));

	for (u32 i = 0; own && i < STP_MAX_MAPPINGS; i++)
		end_lease(&own[i], false);
	for (u32 i = 0; peers && i < STP_MAX_MAPPINGS; i++)
		if (peers[i].owner_qpn == qp->qpn)
			end_lease(&peers[i], false);
}

void stp_sharing_forget_qp(struct stp_dev *dev, struct stp_kqp *qp)
{
	if (!qp->holds)
		return;
	stp_dev_enter(dev);
	for (u32 i = 0; i < STP_MAX_MAPPINGS; i++)
		end_lease(&qp->holds[i], true);
	stp_dev_leave(dev);
	for (u32 i = 0; i < STP_MAX_MAPPINGS; i++)
		stp_pages_put(qp->holds[i].pages);
	stp_host_free(qp->holds);
}

/* The ticket is the rights, so that map_region can see whether they have changed since. */
u32 stp_sharing_offer(struct stp_named *named, const struct stp_qp *qp, u32 access)
{
	return stp_kregion_of(named)->memory ? access & STP_ACCESS_REMOTE : 0;
}

static bool reaches_locally(const struct stp_qp *from, const struct stp_qp *to)
{
	return from->type == STP_QP_RC && from->attr.state != STP_QP_ERR && from->route.link &&
	       stp_link_is_local(from->route.link) && from->attr.dest_qpn == to->qpn;
}

static struct stp_kregion *find_offered(const struct stp_qp *holder,
					const struct stp_direct_map_region *map)
{
	const struct stp_qp *owner = stp_engine_find_qp(holder->engine, holder->attr.dest_qpn);
	struct stp_named *named;
	u32 access;

	if (!owner || !reaches_locally(holder, owner) || !reaches_locally(owner, holder))
		return NULL;
	named = stp_named_with_key(owner->pd, map->key);
	if (!named || named->entry->is_closing ||
	    !uid_eq(stp_kregion_of(named)->owner->euid, current_euid()))
		return NULL;
	access = stp_sharing_offer(named, owner, named->entry->region.access & owner->attr.access);
	return access && access == map->ticket ? stp_kregion_of(named) : NULL;
}

static int create_holds(struct stp_kqp *qp)
{
	qp->holds = stp_host_alloc(STP_MAX_MAPPINGS * sizeof(*qp->holds));
	if (!qp->holds)
		return -ENOMEM;
	for (u32 i = 0; i < STP_MAX_MAPPINGS; i++)
		INIT_LIST_HEAD(&qp->holds[i].node);
	return 0;
}

/* On success `*pages` becomes those of the lease that had the place before. */
static int issue(struct stp_kqp *qp, const struct stp_direct_map_region *map,
		 struct stp_pages **pages, struct file **memory)
{
	struct stp_kregion *region = find_offered(qp->inner, map);
	u32 size = sizeof(atomic_t);
	struct stp_hold *hold;

	if (!region)
		return -EACCES;
	if (!qp->holds && create_holds(qp))
		return -ENOMEM;
	hold = &qp->holds[array_index_nospec(map->place, STP_MAX_MAPPINGS)];
	end_lease(hold, true);
	swap(hold->pages, *pages);
	hold->state = stp_pages_find(hold->pages, map->lease, &size);
	hold->owner_qpn = qp->inner->attr.dest_qpn;
	atomic_set(hold->state, STP_LEASE_TICKET_STEP | STP_LEASE_VALID);
	list_add(&hold->node, &region->holds);
	*memory = get_file(region->memory);
	return 0;
}

/* Returns a descriptor of its own, which can write only if the lease allows that. */
static int reopen(struct file *memory, u32 access)
{
	int mode = access & STP_ACCESS_REMOTE_CHANGE ? O_RDWR : O_RDONLY;
	int fd = get_unused_fd_flags(O_CLOEXEC);
	struct file *file;

	if (fd < 0)
		return fd;
	file = dentry_open(&memory->f_path, mode | O_LARGEFILE, current_cred());
	if (IS_ERR(file)) {
		put_unused_fd(fd);
		return PTR_ERR(file);
	}
	fd_install(fd, file);
	return fd;
}

int stp_kernel_map_region(const struct stp_direct_call *call,
			  struct stp_direct_map_region *arguments)
{
	struct file *memory = NULL;
	struct stp_pages *pages;
	int error;

	if (arguments->place >= STP_MAX_MAPPINGS || arguments->lease % sizeof(atomic_t))
		return -EINVAL;
	pages = stp_pages_pin(&call->dev->ib, arguments->lease, sizeof(atomic_t),
			      IB_ACCESS_LOCAL_WRITE);
	if (IS_ERR(pages))
		return PTR_ERR(pages);
	error = STP_COMMAND(call->dev, issue(call->qp, arguments, &pages, &memory));
	stp_pages_put(pages);
	if (error)
		return error;
	arguments->memory = reopen(memory, arguments->ticket);
	arguments->ticket = STP_LEASE_TICKET_STEP;
	arguments->owner = 0;
	fput(memory);
	return min(arguments->memory, 0);
}

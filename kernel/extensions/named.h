/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A persistent region is an ordinary pinned region with a name. A file's pages cannot be pinned for
 * long, so a file-backed one is a copy, which a worker writes back (writeback.c). Peers on this
 * device map the shared memory that the copy lies in (sharing.c).
 */
#ifndef STP_KERNEL_EXTENSIONS_NAMED_H
#define STP_KERNEL_EXTENSIONS_NAMED_H

#include "libstp/engine/extensions/regions/named.h"
#include "base/objects.h"

struct stp_kregion {
	struct stp_named named;
	struct stp_dev *dev;
	struct stp_pages *pages;
	u64 address; /* of its first byte in those */
	u64 length;
	const struct cred *owner;

	struct file *memory; /* NULL if nobody may map it */
	struct file *lock;   /* the file as the owner has it open; NULL unless it is durable */

	/* writeback.c's */
	struct file *file;
	struct file *baseline;
	struct llist_head syncs;
	struct stp_workers *workers;
	struct work_struct writeback;
	bool wants_last_sync;
	bool is_saved;
	struct mutex tie; /* keeps the worker from an engine that has let the region go */
	bool is_orphan;
	struct work_struct freeing;

	/* The runner's. */
	struct list_head holds;
	bool is_leaving; /* one caller is taking it down */
};

static inline struct stp_kregion *stp_kregion_of(struct stp_named *named)
{
	return container_of(named, struct stp_kregion, named);
}

/* Ahead of deregistration, for a process that has not closed it. False if `key` has no name. */
bool stp_kregion_abandon(struct stp_dev *dev, struct stp_pd *pd, u32 key);

/* writeback.c */
/* From the owner, before any peer can store to the region. stp_writeback_free() follows anyway. */
int stp_writeback_init(struct stp_kregion *region, struct stp_kcontext *context);
void stp_writeback_free(struct stp_kregion *region);
bool stp_writeback_begin(struct stp_named *named, const struct stp_sync *sync);

/*
 * Ends the syncs that have begun, then makes everything durable. A device that is leaving waits for
 * no file: then it returns false, and the worker goes on without the engine.
 */
bool stp_writeback_finish(struct stp_kregion *region);

/* sharing.c. These three are for the runner. None waits for a holder. */
u32 stp_sharing_offer(struct stp_named *named, const struct stp_qp *qp, u32 access);
void stp_sharing_revoke(struct stp_engine *engine, const struct stp_qp *qp);

/* Revokes every lease on the region, and forgets those that are idle. Returns whether all were. */
bool stp_sharing_end(struct stp_kregion *region, bool even_if_busy);

/* Once the engine's QP has gone. */
void stp_sharing_forget_qp(struct stp_dev *dev, struct stp_kqp *qp);

#endif

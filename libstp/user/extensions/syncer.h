/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The thread that makes a file-backed region durable, so that the engine never waits for a disk.
 * It starts at the first FLUSH. Those that arrive during one sync share the next.
 */
#ifndef STP_USER_EXTENSIONS_SYNCER_H
#define STP_USER_EXTENSIONS_SYNCER_H

#include "libstp/user/base/context.h"
#include "libstp/engine/extensions/regions/named.h"

/* The context's lock covers it. */
struct stp_syncer {
	struct stp_context *context;
	struct stp_named *named;
	int file;
	u8 *bytes; /* a mapping that is only ever synced */
	u64 length;
	struct stp_list waiting;
	pthread_cond_t has_work;
	pthread_t thread;
	bool is_running;
	bool is_stopping;
};

/*
 * Under the lock, once the region has its name. Linux reports a failed write-back once to each open
 * file, so nobody else may sync through `file`. Returns 0 or a negative errno.
 */
int stp_syncer_init(struct stp_syncer *syncer, struct stp_context *context, struct stp_named *named,
		    int file);

/* See stp_named_ops.sync(). */
bool stp_syncer_submit(struct stp_syncer *syncer, const struct stp_sync *sync);

/* Without the lock. Ends what was submitted, then syncs everything. Fails if any sync has. */
int stp_syncer_stop(struct stp_syncer *syncer);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the preload offers the provider, so that it learns of memory before that is unmapped. */
#ifndef STP_OS_UNMAP_HOOK_H
#define STP_OS_UNMAP_HOOK_H

#include "libstp/engine/base/base.h"

struct stp_address_range {
	u64 start, end;
};

struct stp_unmapping {
	struct stp_address_range ranges[2]; /* mremap() may end one mapping and replace another */
	/*
	 * How long to wait for a thread that sleeps in the device, or zero for no limit. It may be
	 * waiting for a lock of the allocator that has made this call.
	 */
	u64 timeout;

	/* The watcher's own. */
	void *stopped;
	int cancel_state;
};

/* These run within malloc() and free(), on any thread. They keep errno. */
struct stp_unmap_watcher {
	/* If not, `gap` becomes a range that holds no region until the epoch grows. */
	bool (*is_watched)(struct stp_address_range range, struct stp_address_range *gap);
	/* Stops all access to the ranges until end(). It may fail, and then end() is not called. */
	bool (*begin)(struct stp_unmapping *unmapping);
	/* The ranges, which the caller may have narrowed, are lost to their regions. */
	void (*end)(struct stp_unmapping *unmapping);
};

/*
 * Gives the epoch, which the watcher must increase after each registration. Returns 0, or the
 * negative errno for which the preload cannot see libc's calls.
 */
int stp_preload_watch_unmapping(const struct stp_unmap_watcher *watcher, u64 **epoch);

#endif

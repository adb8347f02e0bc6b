/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A device's spool: a private folder in memory, where stpd keeps its live counters and puts each
 * file that is bound for the state folder. So stpd never waits for that disk. A file leaves the
 * spool only once it is stored, and until then readers take it in place of the stored one.
 *
 * A process has one spool or none. With none, the paths given here are empty.
 */
#ifndef STP_COUNTERS_SPOOL_H
#define STP_COUNTERS_SPOOL_H

#include "libstp/control/settings.h"
#include "kv_file.h"

/* Looks for the spool, unless it is known already. */
void spool_find(const struct stp_settings *settings);

/* Finds or makes it. Returns a descriptor whose lock keeps it there, or a negative errno. */
int spool_hold(const struct stp_settings *settings);

/* Where the live counters belong. The path is also empty if the spool had to be on a disk. */
void spool_live_path(char path[PATH_MAX]);

/* As kv_file_load() of a file of the state folder, but kv_file_save() will go to the spool. */
bool spool_load(struct kv_file *kv_file, const char *stored);

/* Moves the files to the state folder, for one caller at a time. Returns whether all have gone. */
bool spool_drain(void);

/* Removes it if it is empty. The caller has made the lock of spool_hold() exclusive. */
void spool_remove(void);

#endif

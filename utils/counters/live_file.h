/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The file that is counted into while stpd runs: a page for stpd and one for each context's slot.
 * The totals are the sum of the pages. No page is ever zeroed or moved, so the file is right at
 * whatever moment its writers are killed.
 */
#ifndef STP_UTILS_COUNTERS_LIVE_FILE_H
#define STP_UTILS_COUNTERS_LIVE_FILE_H

#include "libstp/engine/counters/counters.h"

struct live_file {
	int fd;
	u32 num_slots;
	u32 slot_size;
	u8 *mapping;
};

/*
 * Makes the file, with `start` in slot 0; with an empty path, in memory alone.
 * Failures are a negative errno.
 */
int live_file_create(struct live_file *file, const char *path, const struct stp_counters *start);

/* Goes on counting in an earlier stpd's file, if it has this layout. Closes `fd` if it fails. */
int live_file_adopt(struct live_file *file, int fd);

/* Makes the file hold a slot. */
int live_file_reserve(struct live_file *file, u32 slot);

u32 live_file_offset(const struct live_file *file, u32 slot);
struct stp_counters *live_file_slot(const struct live_file *file, u32 slot);

/* Adds every slot to `sum`. */
void live_file_add(const struct live_file *file, struct stp_counters *sum);

/* Trades an inherited descriptor and mapping for ones that share no lock with them. */
void live_file_reopen(struct live_file *file);

/* Learns of the slots that another process has reserved. */
void live_file_catch_up(struct live_file *file);

/* Moves each total on to its reading, if that is the later. */
void live_file_advance(struct stp_counters *totals, const struct stp_counters *readings);

/* Moves `totals` on to what a file left by a killed stpd, of any release, adds up to. */
void live_file_recover(const char *path, struct stp_counters *totals);

/* The same for a file that was opened earlier, or for -1. It closes `fd`. */
void live_file_recover_opened(int fd, const char *path, struct stp_counters *totals);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The file that is counted into while stpd runs: a page for stpd and one for each context's slot.
 * The totals are the sum of the pages. No page is ever zeroed or moved, so the file is right at
 * whatever moment its writers are killed.
 */
#ifndef STP_UTILS_COUNTERS_LIVE_FILE_H
#define STP_UTILS_COUNTERS_LIVE_FILE_H

#include "libstp/engine/counters/counters.h"

struct tallies {
	int fd;
	u32 num_slots;
	u32 slot_size;
	u8 *mapping;
};

/*
 * Makes the file, with `start` in slot 0; with an empty path, in memory alone.
 * Failures are a negative errno.
 */
int tallies_create(struct tallies *tallies, const char *path, const struct stp_counters *start);

/* Makes the file hold a slot. */
int tallies_reserve(struct tallies *tallies, u32 slot);

u32 tallies_offset(const struct tallies *tallies, u32 slot);
struct stp_counters *tallies_slot(const struct tallies *tallies, u32 slot);

/* Adds every slot to `sum`. */
void tallies_add(const struct tallies *tallies, struct stp_counters *sum);

/* Trades an inherited descriptor and mapping for read-only ones that share no lock with them. */
void tallies_reopen(struct tallies *tallies);

/* Learns of the slots that another process has reserved. */
void tallies_catch_up(struct tallies *tallies);

/* Moves each total on to its reading, if that is the later. */
void tallies_advance(struct stp_counters *totals, const struct stp_counters *readings);

/* Moves `totals` on to what a file left by a killed stpd, of any release, adds up to. */
void tallies_recover(const char *path, struct stp_counters *totals);

/* The same for a file that was opened earlier, or for -1. It closes `fd`. */
void tallies_recover_opened(int fd, const char *path, struct stp_counters *totals);

#endif

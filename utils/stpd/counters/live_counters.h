/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The memory that stpd and its programs count into. The totals are the sum of two sets of pages:
 * a file in the spool, which outlasts every process, and a memfd for those that find no room there.
 */
#ifndef STPD_COUNTERS_LIVE_COUNTERS_H
#define STPD_COUNTERS_LIVE_COUNTERS_H

#include "libstp/os/fds.h"
#include "utils/counters/live_file.h"

struct live_counters {
	struct live_file named; /* with no slots and no descriptor if it could not be made */
	struct live_file unnamed;
};

/*
 * Goes on with the inherited files, or else with the spool's. Only a new file begins with `start`.
 * Failures are a negative errno.
 */
int live_counters_open(struct live_counters *live, const struct stp_fds *inherited,
		       const struct stp_counters *start);

/* Lends what the next stpd is to inherit. */
struct stp_fds live_counters_files(const struct live_counters *live);

/* Finds room for a slot, in one set or the other. */
int live_counters_reserve(struct live_counters *live, u32 slot, struct live_file **set);
void live_counters_sum(const struct live_counters *live, struct stp_counters *sum);

/* What programs count from now on is not waited for. */
void live_counters_end(const struct live_counters *live);

/* The rest are for a child of stpd's, which must make this call first. */
void live_counters_become_reader(struct live_counters *live);

/* Learns of the slots that stpd has added. */
void live_counters_catch_up(struct live_counters *live);

/*
 * Waits until no program, and no later stpd, can count any more. Returns false at once if the saver
 * of an earlier stpd is waiting for that already, and when a signal interrupts it.
 */
bool live_counters_await_writers(const struct live_counters *live, int spool);

/* Leaves a later stpd's file alone. */
void live_counters_unlink(const struct live_counters *live);

#endif

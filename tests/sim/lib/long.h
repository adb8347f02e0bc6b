/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * One end of a long transfer, and the pager behind it. Only the blocks that are ready exist: a
 * source's are filled when readied, and a destination's are checked when given back.
 */
#ifndef TESTS_SIM_LONG_H
#define TESTS_SIM_LONG_H

#include "libstp/engine/extensions/long/long.h"
#include "pair.h"

/* A test may change the first four fields before it posts. */
struct sim_long {
	struct stp_direct_post_long request;
	u64 delay;   /* of each job; with none, jobs are done on the spot */
	u64 hole;    /* the block with this offset cannot be readied */
	u64 mirage;  /* the block with this offset is readied, but faults */
	u64 correct; /* how much of a destination's start was right when it was given back */

	struct sim_endpoint *self;
	struct stp_pager pager;
	struct sim_event job_ends;
	struct sim_buffer *slots[STP_PAGER_SLOTS];
	u32 job_slot, job_length;
	u64 job_address;
	u64 held, most_held;
	u64 reported; /* by the completion of a receive */
	u32 salt;
	bool is_busy, is_closed;
};

struct long_message {
	struct sim_long *send, *receive;
};

/* From the client. Each end has a random alignment. */
struct long_message long_prepare(struct pair pair, u64 length, u32 window, u64 delay);
void long_post(struct sim_long *end);
void long_post_both(struct long_message message);
struct long_message long_start(struct pair pair, u64 length, u32 window, u64 delay);

u64 long_moved(const struct sim_long *end);
void long_cancel(const struct sim_long *end);

/* Waits for its completion, by which time it must hold no memory. */
enum stp_status long_wait(struct sim_long *end);

/* Waits for success at both ends, and checks the length and the bytes. */
void long_finish(struct long_message message);

#endif

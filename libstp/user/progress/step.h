/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the program's threads (progress.c) and the progress thread (thread.c) both do. */
#ifndef STP_USER_PROGRESS_STEP_H
#define STP_USER_PROGRESS_STEP_H

#include "libstp/user/base/context.h"

#define STP_TICK	 STP_MSEC
#define STP_FIRST_STREAK 16
#define STP_LEAST_BURST	 8

/*
 * Sends what is owed, takes in a batch from each path and runs the timers. Returns whether
 * anything came in.
 */
bool stp_step(struct stp_context *context, bool with_socket);

/* Counts a batch that the program was polling for, and may begin busy-poll mode. */
void stp_note_polled_batch(struct stp_context *context);

/* When the engine must next run, if no packet comes. */
static inline u64 stp_next_need(const struct stp_context *context)
{
	const struct stp_engine *engine = &context->engine;

	if (stp_engine_is_ready(engine) || stp_engine_is_blocked(engine))
		return engine->now;
	return stp_engine_deadline(engine);
}

#endif

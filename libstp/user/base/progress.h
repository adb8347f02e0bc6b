/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Who runs the engine. Posting and polling run it on the caller's thread. One-sided operations must
 * finish without the program's help, so each context also has a progress thread, with two modes:
 *  - At first, and whenever the program arms a CQ or stops polling, the thread sleeps on the socket
 *    and the doorbell. Each batch of packets then costs a wake-up.
 *  - Once several batches in a row have found the program polling, the context is in busy-poll
 *    mode. No packet wakes the thread, which only checks each tick that the program still polls.
 *    If the program stops without warning, its traffic waits for up to two ticks.
 */
#ifndef STP_USER_BASE_PROGRESS_H
#define STP_USER_BASE_PROGRESS_H

#include <semaphore.h>

#include "libstp/engine/base/base.h"
#include "libstp/os/threads.h"

struct stp_context;
struct stp_qp;

struct stp_progress {
	pthread_t thread;
	sem_t started;
	bool stopping;
	bool is_busy_polled;
	bool has_delivered; /* the latest poll brought a completion */
	bool answers;	    /* the program posts straight after such a poll */
	u32 lock_waiters;
	u32 waits;   /* odd while the thread has the numbers of descriptors to wait on */
	u64 wake_at; /* the thread will look by then; zero while it is awake */

	u32 burst; /* posts since the latest poll */
	u32 last_burst;
	u64 burst_polled_at;
	u32 polls;
	u32 calls;		 /* polls, posts and commands */
	u64 completions_at_poll; /* the engine's count when the latest poll began */
	u32 streak;		 /* batches in a row that came while the program polled */
	u32 streak_needed;	 /* for busy-poll mode; it doubles when packets had to wait */
};

int stp_progress_start(struct stp_context *context);
void stp_progress_stop(struct stp_context *context);

/* Returns once the thread has let go of the numbers that it was waiting on. Needs no lock. */
void stp_progress_interrupt(struct stp_context *context);

/* Takes the context's lock ahead of a progress thread that is spinning. */
void stp_progress_lock(struct stp_context *context);

/* Bracket a command. Entering fails in the child of a fork. */
bool stp_progress_enter(struct stp_context *context);
void stp_progress_leave(struct stp_context *context);

/* Within a command: the program is about to sleep. */
void stp_progress_take_over(struct stp_context *context);

/* Fails with -EIO in the child of a fork. */
int stp_progress_post(struct stp_context *context, struct stp_qp *qp);
void stp_progress_poll(struct stp_context *context);

#endif

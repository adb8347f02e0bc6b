/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the program's calls (progress.c), its waits (waiter.c) and the thread (thread.c) share. */
#ifndef STP_USER_PROGRESS_STEP_H
#define STP_USER_PROGRESS_STEP_H

#include "libstp/os/fault_mask.h"
#include "libstp/user/base/context.h"

#define STP_LEAST_BURST 8

/* A wait runs within ThreadSanitizer's own poll(), where that does not see locks being taken. */
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define STP_SHOW_LOCKED(context)    __tsan_acquire(&(context)->lock)
#define STP_SHOW_UNLOCKING(context) __tsan_release(&(context)->lock)
#else
#define STP_SHOW_LOCKED(context)    (void)0
#define STP_SHOW_UNLOCKING(context) (void)0
#endif

enum stp_step_flag {
	STP_STEP_SOCKET = 1 << 0,
	/* A completion ends the step before its ACK is sent, which then travels with the reply. */
	STP_STEP_EXPECTS_REPLY = 1 << 1,
	STP_STEP_DRAINS = 1 << 2, /* but not before the socket is empty */
};

/*
 * Sends what is owed, takes in a batch from each path and runs the timers. Returns whether
 * anything came in.
 */
bool stp_step(struct stp_context *context, u32 flags);

/* With only local traffic, a turn of the program's is too cheap to read the socket every time. */
static inline bool stp_socket_is_due(const struct stp_context *context)
{
	return context->udp_users ||
	       stp_waiting_needs_renewal(&context->progress.waiting, context->engine.now);
}

/* When the engine must next run, if no packet comes. */
u64 stp_next_need(const struct stp_context *context);

/* The program may never call again, so the thread must look within `slack` of the next need. */
void stp_settle(struct stp_context *context, u64 slack);

/* Reads the clock for a call of the program's. One that has been away long loses its tenure. */
void stp_note_return(struct stp_context *context);

void stp_lock_unbiased_runner(struct stp_context *context);

/* For a thread of the program's that runs the engine. The result is for stp_runner_unlock(). */
static inline u8 *stp_runner_lock(struct stp_context *context)
{
	u8 *slot = stp_bias_enter(&context->device.runner);

	stp_faults_unblock();
	if (unlikely(!slot))
		stp_lock_unbiased_runner(context);
	return slot;
}

static inline void stp_runner_unlock(struct stp_context *context, u8 *slot)
{
	STP_SHOW_UNLOCKING(context);
	if (likely(slot))
		stp_bias_leave(slot);
	else
		pthread_mutex_unlock(&context->lock);
}

#endif

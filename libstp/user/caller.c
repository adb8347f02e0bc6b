// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The thread that calls stpd for those who must not wait. It runs only while there is such work. */
#include <errno.h>
#include <time.h>

#include "libstp/os/cancel.h"
#include "libstp/os/clock.h"
#include "libstp/user/extensions/debug.h"
#include "rings.h"

#define FIRST_PAUSE   (250 * STP_USEC)
#define LONGEST_PAUSE (64 * STP_MSEC)

/* Returns false if some of it has to be tried again. */
static bool work(struct stp_context *context)
{
	bool is_done;

	(void)stp_daemon_resume(context);
	is_done = stp_rings_make_wanted(context);
	/* The progress thread asks again when it has a new stpd. */
	if (context->is_dead || stp_daemon_is_lost(context))
		return is_done;
	stp_debug_open_taps(context);
	return stp_shm_peers_watch(&context->shm) && is_done;
}

static void pause_for(struct stp_context *context, u64 duration)
{
	struct timespec until = stp_timespec(stp_now() + duration);

	stp_progress_leave(context);
	sem_clockwait(&context->daemon.caller.kicks, CLOCK_MONOTONIC, &until);
	stp_progress_enter(context);
}

static void *run(void *argument)
{
	struct stp_context *context = argument;
	struct stp_caller *caller = &context->daemon.caller;
	u64 pause = FIRST_PAUSE;

	stp_progress_enter(context);
	while (caller->has_work && !caller->stopping) {
		caller->has_work = false;
		if (!work(context)) {
			pause_for(context, pause);
			pause = stp_min(2 * pause, LONGEST_PAUSE);
			caller->has_work = true;
		}
		/* What the QPs then send may bring more work. */
		stp_progress_leave(context);
		stp_progress_enter(context);
	}
	/* Leaving would run the engine, whose kick would have this thread join itself. */
	caller->is_running = false;
	pthread_mutex_unlock(&context->lock);
	return NULL;
}

int stp_caller_kick(struct stp_context *context)
{
	STP_NO_CANCEL;
	struct stp_caller *caller = &context->daemon.caller;
	int error;

	if (caller->stopping)
		return -ECANCELED;
	if (caller->is_running && !caller->has_work)
		sem_post(&caller->kicks);
	caller->has_work = true;
	if (caller->is_running)
		return 0;
	if (caller->has_thread)
		stp_thread_join(caller->thread);
	error = stp_thread_spawn(&caller->thread, run, context);
	caller->has_thread = !error;
	caller->is_running = !error;
	return error;
}

void stp_caller_stop(struct stp_context *context)
{
	struct stp_caller *caller = &context->daemon.caller;

	stp_progress_enter(context);
	caller->stopping = true;
	stp_progress_leave(context);
	sem_post(&caller->kicks);
	if (caller->has_thread)
		stp_thread_join(caller->thread);
	stp_rings_forget_wanted(context);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The engine in the program's waits: see wait_hook.h. */
#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libstp/os/cancel.h"
#include "libstp/os/clock.h"
#include "libstp/os/wait_hook.h"
#include "step.h"

/* How often a spin looks at the program's other descriptors. */
#define LOOK_PERIOD (5 * STP_USEC)

/* The traffic is then not the waiter's own, and is left to the thread, which can spin for it. */
#define MOST_IDLE_TURNS 32

enum {
	DOORBELL,
	SOCKET
};

/* Another thread may close the context during a wait, so each call visits it afresh. */
static struct door {
	struct stp_context *context;
	u32 visitors;
} STP_CACHE_ALIGNED doors[STP_NUM_TOKENS];

static void leave(struct door **door)
{
	__atomic_fetch_sub(&(*door)->visitors, 1, __ATOMIC_RELEASE);
}

static struct stp_context *enter(struct door *door)
{
	struct stp_context *context;

	__atomic_fetch_add(&door->visitors, 1, __ATOMIC_SEQ_CST);
	context = __atomic_load_n(&door->context, __ATOMIC_SEQ_CST);
	return context && !context->device.is_inherited ? context : NULL;
}

/* Declares `context`, which is NULL or stays open until the end of the block. */
#define VISIT(token)                                                       \
	struct door *door __attribute__((cleanup(leave))) = &doors[token]; \
	struct stp_context *context = enter(door)

static int open_channel(u32 token)
{
	STP_NO_CANCEL;
	VISIT(token);
	int fd;

	if (!context)
		return -EIO;
	stp_progress_lock(context);
	fd = stp_events_open_channel(context);
	pthread_mutex_unlock(&context->lock);
	return fd;
}

static void close_channel(u32 token, int fd)
{
	STP_NO_CANCEL;
	VISIT(token);

	if (!context)
		return;
	stp_progress_lock(context);
	stp_events_close_channel(context, fd);
	pthread_mutex_unlock(&context->lock);
}

static bool begin(u32 token, struct stp_wait *wait)
{
	VISIT(token);
	struct stp_progress *progress;
	u32 events_read;
	bool is_lent;
	u8 *slot;
	u64 away;

	if (!context)
		return false;
	progress = &context->progress;
	away = stp_excess(stp_now(), stp_read_once(&progress->waiter.woken_at));
	slot = stp_runner_lock(context);
	progress->calls++;
	stp_note_return(context);
	events_read = stp_read_once(&context->events.num_read);
	is_lent = stp_waiting_begin(&progress->waiting, wait, context->engine.now,
				    events_read - progress->waiter.events_read, away);
	if (is_lent) {
		progress->backlog = (struct stp_backlog){
			.last_burst = progress->backlog.burst ? progress->backlog.burst
							      : progress->backlog.last_burst,
			.events_read = events_read,
		};
		progress->waiter.spin_until = 0;
		progress->waiter.idle_turns = 0;
		progress->waiter.latest_events = events_read - progress->waiter.events_read;
	}
	progress->waiter.events_read = events_read;
	stp_engine_transmit(&context->engine);
	stp_settle(context, 0);
	stp_runner_unlock(context, slot);
	return is_lent;
}

static void wake(struct stp_context *context, const struct pollfd *sources)
{
	u64 rings;

	stp_waiting_waiter_wakes(&context->progress.waiting, context->engine.now);
	/* Not read(), which is a cancellation point. */
	if (sources[DOORBELL].revents)
		syscall(SYS_read, context->doorbell, &rings, sizeof(rings));
}

static enum stp_wait_step try_to_sleep(struct stp_context *context, struct pollfd *sources)
{
	struct stp_progress *progress = &context->progress;
	u64 now = context->engine.now;

	if (progress->waiter.spin_until)
		stp_spin_end(&progress->waiter.spin, false);
	progress->waiter.spin_until = 0;
	if (++progress->waiter.idle_turns > MOST_IDLE_TURNS) {
		stp_waiting_end_tenure(&progress->waiting, now, true);
		return STP_WAIT_ALONE;
	}
	if (progress->waiting.waiter_sleeps_long)
		stp_engine_refresh_deadline(&context->engine);
	if (stp_engine_is_ready(&context->engine) ||
	    !stp_waiting_waiter_sleeps(&progress->waiting, now, stp_next_need(context)))
		return STP_WAIT_LOOK;
	sources[DOORBELL] = (struct pollfd){ .fd = context->doorbell, .events = POLLIN };
	sources[SOCKET] = (struct pollfd){ .fd = context->receiver.fd, .events = POLLIN };
	return STP_WAIT_SLEEP;
}

/* Returns whether it has raised an event. */
static bool step(struct stp_context *context, struct stp_wait *wait, bool reads_socket)
{
	u32 raised = context->events.num_raised, flags = STP_STEP_EXPECTS_REPLY;

	if (reads_socket)
		flags |= STP_STEP_SOCKET |
			 (context->progress.waiter.latest_events > 1 ? STP_STEP_DRAINS : 0);
	context->events.taker =
		wait->channel >= 0 && !stp_events_unread(&context->events) ? wait : NULL;
	stp_step(context, flags);
	context->events.taker = NULL;
	stp_waiting_renew(&context->progress.waiting, context->engine.now);
	return context->events.num_raised != raised;
}

/* Returns false if it should go on spinning. */
static bool take_turn(struct stp_context *context, struct stp_wait *wait, enum stp_wait_step *next)
{
	struct stp_progress *progress = &context->progress;
	struct stp_waiter *waiter = &progress->waiter;
	bool is_first = !waiter->idle_turns && !waiter->spin_until, reads_socket;

	*next = STP_WAIT_LOOK;
	if (progress->waiting.waiter_is_asleep) {
		wake(context, wait->sources);
		step(context, wait, wait->sources[SOCKET].revents);
		return true;
	}
	/* A sleep that is likely to follow will tell of the socket. */
	reads_socket = stp_socket_is_due(context) &&
		       !(is_first && wait->has_time && progress->waiting.waiter_sleeps_long);
	if (step(context, wait, reads_socket) || !wait->has_time) {
		waiter->idle_turns += !waiter->spin_until;
		return true;
	}
	if (is_first)
		waiter->spin_until =
			stp_spin_begin(&waiter->spin, context->engine.now, waiter->latest_events);
	if (context->engine.now < waiter->spin_until)
		return is_first && stp_events_unread(&context->events);
	*next = try_to_sleep(context, wait->sources);
	return true;
}

static enum stp_wait_step run(u32 token, struct stp_wait *wait)
{
	VISIT(token);
	enum stp_wait_step next = STP_WAIT_ALONE;
	u64 now = stp_now(), look_at = wait->channel < 0 ? now + LOOK_PERIOD : STP_NEVER;
	bool is_done = !context;

	while (!is_done) {
		u8 *slot = stp_runner_lock(context);

		stp_engine_set_time(&context->engine, now);
		next = STP_WAIT_ALONE;
		is_done = context->progress.waiting.waiter != wait ||
			  take_turn(context, wait, &next) || now >= look_at;
		if (is_done && next != STP_WAIT_SLEEP)
			stp_settle(context, 0);
		stp_runner_unlock(context, slot);
		now = is_done ? now : stp_now();
	}
	return next;
}

static void end(u32 token, const struct stp_wait *wait, bool is_satisfied)
{
	VISIT(token);
	struct stp_progress *progress;
	u8 *slot;

	if (!context)
		return;
	progress = &context->progress;
	slot = stp_runner_lock(context);
	if (progress->waiting.waiter == wait) {
		if (progress->waiter.spin_until && is_satisfied)
			stp_spin_end(&progress->waiter.spin, true);
		stp_engine_set_time(&context->engine, stp_now());
		stp_waiting_end(&progress->waiting, context->engine.now);
		stp_waiting_renew(&progress->waiting, context->engine.now);
		stp_settle(context, 0);
	}
	stp_runner_unlock(context, slot);
}

void stp_waiter_open(struct stp_context *context, int command_fd)
{
	static const struct stp_wait_handler handler = { open_channel, close_channel, begin, run,
							 end };
	__typeof__(&stp_preload_handle_waits) handle_waits =
		dlsym(RTLD_DEFAULT, "stp_preload_handle_waits");

	for (u32 token = 1; handle_waits && token < STP_NUM_TOKENS; token++) {
		struct stp_context *none = NULL;

		if (__atomic_compare_exchange_n(&doors[token].context, &none, context, false,
						__ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) {
			context->progress.waiter.token = token;
			handle_waits(&handler, command_fd, token);
			return;
		}
	}
}

void stp_waiter_close(struct stp_context *context)
{
	struct door *door = &doors[context->progress.waiter.token];

	__atomic_store_n(&door->context, NULL, __ATOMIC_SEQ_CST);
	while (__atomic_load_n(&door->visitors, __ATOMIC_SEQ_CST))
		usleep(STP_SPIN_TIME / STP_USEC);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The progress thread. */
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libstp/os/clock.h"
#include "step.h"

#define MAX_STREAK 4096

/* How long to go on looking for a packet or for room, if the program leaves the processor free. */
#define SPIN_TIME (50 * STP_USEC)

/* How soon to try a full link again. */
#define BLOCKED_DELAY (200 * STP_USEC)

/* How soon to try again a notification for which there was no descriptor or no memory. */
#define NOTIFICATION_DELAY (10 * STP_MSEC)

#define MAX_FULL_FILES 8

enum {
	DOORBELL,
	NOTIFICATIONS,
	SOCKET,
	FIRST_FULL_FILE
};

struct watch {
	struct stp_context *context;
	u32 polls; /* the program's counts when the thread last went to sleep */
	u32 calls;
	u64 polled_at;	      /* in busy-poll mode: when `polls` was last seen to change */
	u64 quiet_from;	      /* the program counts as asleep from then on, unless it calls again */
	u64 notifications_at; /* when to retry notifications, or STP_NEVER */
	bool was_busy_polled;
	struct pollfd files[FIRST_FULL_FILE + MAX_FULL_FILES];
	unsigned int num_files;
};

static void lock(struct stp_context *context)
{
	pthread_mutex_lock(&context->lock);
	stp_bias_exclude(&context->device.runner);
}

static void choose_files(struct watch *watch, bool with_socket)
{
	struct stp_context *context = watch->context;
	int full[MAX_FULL_FILES], notifications, socket;
	unsigned int num_full;

	__atomic_fetch_add(&context->progress.waits, 1, __ATOMIC_SEQ_CST);
	notifications = watch->notifications_at == STP_NEVER ? context->notifications : -1;
	socket = with_socket ? context->receiver.fd : -1;
	num_full = stp_events_full_files(context, full, MAX_FULL_FILES);
	watch->files[DOORBELL] = (struct pollfd){ .fd = context->doorbell, .events = POLLIN };
	watch->files[NOTIFICATIONS] = (struct pollfd){ .fd = notifications, .events = POLLIN };
	watch->files[SOCKET] = (struct pollfd){ .fd = socket, .events = POLLIN };
	for (unsigned int i = 0; i < num_full; i++)
		watch->files[FIRST_FULL_FILE + i] =
			(struct pollfd){ .fd = full[i], .events = POLLOUT };
	watch->num_files = FIRST_FULL_FILE + num_full;
}

static void end_wait(struct stp_context *context)
{
	stp_store_release(&context->progress.waits, context->progress.waits + 1);
	lock(context);
}

void stp_progress_interrupt(struct stp_context *context)
{
	u32 waits = __atomic_fetch_add(&context->progress.waits, 0, __ATOMIC_SEQ_CST);

	if (!(waits & 1))
		return;
	stp_doorbell_ring(context->doorbell);
	while (stp_load_acquire(&context->progress.waits) == waits)
		usleep(SPIN_TIME / STP_USEC);
}

/* Runs without the lock. Returns false on a timeout. */
static bool wait_for_files(struct watch *watch, u64 delay)
{
	struct timespec timeout = { (time_t)(delay / STP_SEC), (long)(delay % STP_SEC) };
	int ready =
		ppoll(watch->files, watch->num_files, delay == STP_NEVER ? NULL : &timeout, NULL);
	u64 rings;

	if (watch->files[DOORBELL].revents &&
	    read(watch->context->doorbell, &rings, sizeof(rings)) < 0 && errno != EAGAIN)
		usleep(STP_TICK / STP_USEC); /* the program has closed our descriptor */
	return ready;
}

static void take_notifications(struct watch *watch)
{
	struct stp_context *context = watch->context;

	watch->notifications_at = stp_context_take_notifications(context)
					  ? STP_NEVER
					  : context->engine.now + NOTIFICATION_DELAY;
}

static void serve_files(struct watch *watch)
{
	bool has_room = false;

	if (watch->files[NOTIFICATIONS].revents ||
	    watch->notifications_at <= watch->context->engine.now)
		take_notifications(watch);
	for (unsigned int i = FIRST_FULL_FILE; i < watch->num_files; i++)
		has_room |= watch->files[i].revents;
	if (has_room)
		stp_events_retry(watch->context);
	watch->files[NOTIFICATIONS].revents = 0;
	watch->num_files = 0;
}

static bool program_still_polls(struct watch *watch)
{
	u32 polls = stp_read_once(&watch->context->progress.polls);
	u64 now = stp_now();

	if (polls != watch->polls || !watch->was_busy_polled)
		watch->polled_at = now;
	watch->polls = polls;
	watch->was_busy_polled = true;
	return now - watch->polled_at < STP_TICK;
}

static void rest_while_polled(struct watch *watch)
{
	struct stp_context *context = watch->context;
	struct stp_progress *progress = &context->progress;

	choose_files(watch, false);
	pthread_mutex_unlock(&context->lock);
	while (program_still_polls(watch) && !wait_for_files(watch, STP_TICK) &&
	       watch->notifications_at == STP_NEVER)
		;
	end_wait(context);
	if (!progress->is_busy_polled || program_still_polls(watch))
		return;

	stp_write_once(&progress->is_busy_polled, false);
	stp_write_once(&context->page->wakeup, STP_WAKEUP_AWAKE);
	progress->streak = 0;
	progress->answers = false;
	stp_engine_set_time(&context->engine, stp_now());
	if (stp_step(context, true))
		progress->streak_needed = stp_min(2ULL * progress->streak_needed, MAX_STREAK);
}

static void let_program_in(struct stp_context *context)
{
	if (!stp_read_once(&context->progress.lock_waiters))
		return;
	pthread_mutex_unlock(&context->lock);
	for (int i = 0; i < 100 && stp_read_once(&context->progress.lock_waiters); i++)
		sched_yield();
	lock(context);
}

/*
 * Until when to go on looking for packets before sleeping. The thread may share a processor with
 * the program, so it does not spin if the program is active or has just been given a completion.
 */
static u64 end_of_spin(const struct watch *watch, u64 completions)
{
	const struct stp_context *context = watch->context;
	bool has_called_lately =
		context->progress.calls != watch->calls || context->engine.now < watch->quiet_from;
	bool has_new_completion = context->engine.completions != completions;

	return has_called_lately || has_new_completion ? 0 : stp_now() + SPIN_TIME;
}

/* Unlike a socket's buffer, a shared ring would be long empty after BLOCKED_DELAY. */
static bool has_full_ring(struct stp_engine *engine)
{
	const struct stp_link *link;

	stp_list_for_each(link, &engine->blocked_links, blocked_node)
		if (stp_link_is_local(link))
			return true;
	return false;
}

/* Runs the engine until it has nothing to do. */
static void work(struct watch *watch)
{
	struct stp_context *context = watch->context;
	struct stp_progress *progress = &context->progress;
	struct stp_engine *engine = &context->engine;
	u64 spin_until = 0, next_notifications = engine->now + STP_TICK;

	for (bool first = true; !progress->is_busy_polled && !progress->stopping; first = false) {
		bool program_polls = progress->polls != watch->polls &&
				     progress->completions_at_poll == engine->completions;
		/* One that posts bursts is seldom caught polling, and gains most from running the
		 * engine. */
		bool program_posts =
			progress->calls != watch->calls && progress->last_burst >= STP_LEAST_BURST;
		u64 completions = engine->completions, resumptions = engine->resumptions;
		bool was_ready = stp_engine_is_ready(engine);

		stp_engine_set_time(engine, stp_now());
		if (stp_step(context, first || context->udp_users)) {
			if (program_polls || program_posts)
				stp_note_polled_batch(context);
			else
				progress->streak = 0;
			spin_until = end_of_spin(watch, completions);
		} else if ((was_ready || engine->resumptions != resumptions) &&
			   has_full_ring(engine)) {
			spin_until = end_of_spin(watch, completions);
		} else if (!stp_engine_is_ready(engine) && engine->now >= spin_until) {
			return;
		}
		if (engine->now > next_notifications) {
			take_notifications(watch);
			stp_events_retry(context);
			next_notifications = engine->now + STP_TICK;
		}
		let_program_in(context);
	}
}

static u64 choose_wake_time(const struct watch *watch)
{
	const struct stp_context *context = watch->context;
	const struct stp_engine *engine = &context->engine;
	u64 when = stp_min(stp_engine_deadline(engine), watch->notifications_at);

	if (stp_engine_is_blocked(engine))
		when = stp_min(when, engine->now + BLOCKED_DELAY);
	/* While the program is active, a regular look saves it from waking us for each deadline. */
	if (watch->was_busy_polled || context->progress.calls != watch->calls)
		when = stp_min(when, engine->now + STP_TICK);
	return stp_max(when, engine->now);
}

static void watch_for_packets(struct watch *watch)
{
	struct stp_context *context = watch->context;
	struct stp_progress *progress = &context->progress;
	u64 when = choose_wake_time(watch), now = context->engine.now;

	stp_write_once(&context->page->sleep_count, context->page->sleep_count + 1);
	stp_store_release(&context->page->wakeup, STP_WAKEUP_ASLEEP);
	stp_full_barrier();
	if (!stp_shm_peers_have_pending(&context->shm)) {
		progress->wake_at = when;
		if (progress->calls != watch->calls)
			watch->quiet_from = now + STP_TICK;
		watch->polls = progress->polls;
		watch->calls = progress->calls;
		watch->was_busy_polled = false;
		choose_files(watch, true);
		pthread_mutex_unlock(&context->lock);
		wait_for_files(watch, when == STP_NEVER ? when : when - now);
		end_wait(context);
		progress->wake_at = 0;
	}
	if (!progress->is_busy_polled)
		stp_write_once(&context->page->wakeup, STP_WAKEUP_AWAKE);
}

/* Since Linux 6.12 a short slice lets a waking thread go ahead of one that spins. */
static void ask_to_be_prompt(void)
{
	struct {
		u32 size, policy;
		u64 flags;
		s32 nice;
		u32 priority;
		u64 runtime, deadline, period;
	} attributes = {};

	prctl(PR_SET_TIMERSLACK, 10 * STP_USEC);
	if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) ||
	    attributes.policy != SCHED_OTHER)
		return;
	attributes.runtime = 100 * STP_USEC;
	syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void *run(void *argument)
{
	struct stp_context *context = argument;
	struct watch watch = { .context = context, .notifications_at = STP_NEVER };

	prctl(PR_SET_NAME, "stp-progress");
	ask_to_be_prompt();
	pthread_mutex_lock(&context->page->alive);
	context->page->thread_id = stp_own_thread();
	sem_post(&context->progress.started);

	lock(context);
	while (!context->progress.stopping) {
		stp_engine_set_time(&context->engine, stp_now());
		serve_files(&watch);
		work(&watch);
		if (context->progress.is_busy_polled)
			rest_while_polled(&watch);
		else if (!context->progress.stopping)
			watch_for_packets(&watch);
	}
	pthread_mutex_unlock(&context->lock);
	pthread_mutex_unlock(&context->page->alive);
	return NULL;
}

static void init_alive(pthread_mutex_t *alive)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(alive, &attributes);
	pthread_mutexattr_destroy(&attributes);
}

int stp_progress_start(struct stp_context *context)
{
	struct stp_progress *progress = &context->progress;
	int error;

	progress->streak_needed = STP_FIRST_STREAK;
	init_alive(&context->page->alive);
	sem_init(&progress->started, 0, 0);
	error = stp_thread_spawn(&progress->thread, run, context);
	while (!error && sem_wait(&progress->started))
		;
	return error;
}

void stp_progress_stop(struct stp_context *context)
{
	stp_progress_lock(context);
	context->progress.stopping = true;
	pthread_mutex_unlock(&context->lock);
	stp_doorbell_ring(context->doorbell);
	stp_thread_join(context->progress.thread);
}

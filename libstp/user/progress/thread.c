// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The progress thread. */
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "libstp/os/clock.h"
#include "libstp/os/private_fds.h"
#include "step.h"

/* How soon to try again a notification for which there was no descriptor or no memory. */
#define NOTIFICATION_DELAY (10 * STP_MSEC)

#define MAX_FULL_FILES 8

enum {
	ALARM,
	DOORBELL,
	NOTIFICATIONS,
	SOCKET,
	FIRST_FULL_FILE
};

struct watch {
	struct stp_context *context;
	u32 polls; /* the program's counts when the thread last went to sleep */
	u32 calls;
	u64 quiet_from;	      /* the program counts as asleep from then on, unless it calls again */
	u64 notifications_at; /* when to retry notifications, or STP_NEVER */
	struct stp_spin spin;
	struct pollfd files[FIRST_FULL_FILE + MAX_FULL_FILES];
	unsigned int num_files;
};

static struct stp_context *context_of(struct stp_waiting *waiting)
{
	return stp_container_of(waiting, struct stp_context, progress.waiting);
}

bool stp_waiting_has_pending(struct stp_waiting *waiting)
{
	return stp_shm_peers_have_pending(&context_of(waiting)->shm);
}

void stp_waiting_set_alarm(struct stp_waiting *waiting, u64 time)
{
	struct itimerspec setting = {};

	if (time != STP_NEVER)
		setting.it_value = stp_timespec(time);
	timerfd_settime(stp_read_once(&context_of(waiting)->progress.alarm), TFD_TIMER_ABSTIME,
			&setting, NULL);
}

static void lock(struct stp_context *context)
{
	pthread_mutex_lock(&context->lock);
	stp_bias_exclude(&context->device.runner);
}

static void choose_files(struct watch *watch)
{
	struct stp_context *context = watch->context;
	bool watches = context->progress.waiting.thread_watches;
	int full[MAX_FULL_FILES];
	unsigned int num_full = stp_events_full_files(context, full, MAX_FULL_FILES);

	watch->files[ALARM].fd = context->progress.alarm;
	watch->files[DOORBELL].fd = watches ? context->doorbell : -1;
	watch->files[NOTIFICATIONS].fd =
		watch->notifications_at == STP_NEVER ? context->notifications : -1;
	watch->files[SOCKET].fd = watches ? context->receiver.fd : -1;
	for (unsigned int i = 0; i < num_full; i++)
		watch->files[FIRST_FULL_FILE + i].fd = full[i];
	watch->num_files = FIRST_FULL_FILE + num_full;
	for (unsigned int i = 0; i < watch->num_files; i++) {
		watch->files[i].events = i < FIRST_FULL_FILE ? POLLIN : POLLOUT;
		watch->files[i].revents = 0;
	}
}

/* A call that sets the alarm meanwhile may put it off again, so this insists. */
void stp_progress_interrupt(struct stp_context *context)
{
	u32 waits = __atomic_fetch_add(&context->progress.waits, 0, __ATOMIC_SEQ_CST);

	while (waits & 1 && stp_load_acquire(&context->progress.waits) == waits) {
		stp_waiting_set_alarm(&context->progress.waiting, stp_now());
		usleep(STP_SPIN_TIME / STP_USEC);
	}
}

/* Runs without the lock. */
static void wait_for_files(struct watch *watch)
{
	u64 rings;

	poll(watch->files, watch->num_files, -1);
	if (watch->files[ALARM].revents & POLLNVAL ||
	    (watch->files[DOORBELL].revents &&
	     read(watch->context->doorbell, &rings, sizeof(rings)) < 0 && errno != EAGAIN))
		usleep(STP_TICK / STP_USEC); /* the program has closed our descriptors */
}

/* They may replace the socket, so a waiter that sleeps on it must look again. */
static void take_notifications(struct watch *watch)
{
	struct stp_context *context = watch->context;

	watch->notifications_at = stp_context_take_notifications(context)
					  ? STP_NEVER
					  : context->engine.now + NOTIFICATION_DELAY;
	if (context->progress.waiting.waiter_is_asleep)
		stp_doorbell_ring(context->doorbell);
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
	watch->files[ALARM].revents = 0;
	watch->files[NOTIFICATIONS].revents = 0;
	watch->num_files = 0;
}

static void let_program_in(struct stp_context *context)
{
	if (!stp_read_once(&context->progress.lock_waiters))
		return;
	stp_events_stop_deferring(context);
	pthread_mutex_unlock(&context->lock);
	for (int i = 0; i < 100 && stp_read_once(&context->progress.lock_waiters); i++)
		sched_yield();
	lock(context);
}

/* The thread may share a processor with the program, which then has better use for it. */
static u64 end_of_spin(struct watch *watch, u64 completions)
{
	const struct stp_context *context = watch->context;
	bool has_called_lately =
		context->progress.calls != watch->calls || context->engine.now < watch->quiet_from;

	if (has_called_lately || context->engine.completions != completions)
		return 0;
	return stp_spin_begin(&watch->spin, stp_now(), 0);
}

/* Unlike a socket's buffer, a shared ring would be long empty after a sleep. */
static bool has_full_ring(struct stp_engine *engine)
{
	const struct stp_link *link;

	stp_list_for_each(link, &engine->blocked_links, blocked_node)
		if (stp_link_is_local(link))
			return true;
	return false;
}

/* Returns whether it has got on with anything. */
static bool step(struct watch *watch, bool with_socket)
{
	struct stp_context *context = watch->context;
	struct stp_progress *progress = &context->progress;
	struct stp_engine *engine = &context->engine;
	bool program_polls = progress->polls != watch->polls &&
			     progress->completions_at_poll == engine->completions;
	/* One that posts bursts is seldom caught polling, and gains most from running the engine.
	 */
	bool program_posts =
		progress->calls != watch->calls && progress->backlog.last_burst >= STP_LEAST_BURST;
	bool was_ready = stp_engine_is_ready(engine);
	u32 raised = context->events.num_raised;
	u64 resumptions = engine->resumptions, completions = engine->completions;

	if (!stp_step(context, with_socket ? STP_STEP_SOCKET : 0))
		return (was_ready || engine->resumptions != resumptions) && has_full_ring(engine);
	/* One that shares its processor polls only now and then, but sees no completion otherwise.
	 */
	program_polls |= engine->completions != completions &&
			 context->events.num_raised == raised &&
			 engine->now < progress->clocked_at + STP_MOST_ALLOWANCE;
	if (program_polls || program_posts)
		stp_waiting_note_polled(&progress->waiting, engine->now);
	else
		stp_waiting_note_missed(&progress->waiting);
	return true;
}

/* Runs the engine until it has nothing to do, or the program will. */
static void work(struct watch *watch)
{
	struct stp_context *context = watch->context;
	struct stp_progress *progress = &context->progress;
	struct stp_engine *engine = &context->engine;
	u64 spin_until = 0, next_notifications = engine->now + STP_TICK;
	bool has_spun = false;

	stp_events_defer(context);
	for (bool first = true; !progress->stopping; first = false) {
		u64 completions = engine->completions;

		if (step(watch, first || context->udp_users)) {
			if (has_spun)
				stp_spin_end(&watch->spin, true);
			has_spun = false;
			spin_until = end_of_spin(watch, completions);
			if (!first)
				stp_events_stop_deferring(context);
		} else if (!stp_engine_is_ready(engine)) {
			if (engine->now >= spin_until)
				break;
			has_spun = true;
		}
		if (stp_waiting_has_tenure(&progress->waiting))
			return;
		if (engine->now > next_notifications) {
			take_notifications(watch);
			stp_events_retry(context);
			next_notifications = engine->now + STP_TICK;
		}
		let_program_in(context);
		stp_engine_set_time(engine, stp_now());
	}
	if (has_spun)
		stp_spin_end(&watch->spin, false);
}

static void wake_up(struct watch *watch)
{
	struct stp_context *context = watch->context;
	struct stp_progress *progress = &context->progress;
	struct stp_engine *engine = &context->engine;
	bool had_work;

	stp_engine_set_time(engine, stp_now());
	if (!stp_waiting_thread_wakes(&progress->waiting, engine->now, watch->files[ALARM].revents))
		return;
	progress->backlog.answers = false;
	had_work = stp_engine_is_ready(engine);
	had_work |= stp_step(context, STP_STEP_SOCKET);
	stp_waiting_lapse(&progress->waiting, engine->now, had_work);
	stp_settle(context, 0);
}

/* A program that an event wakes goes straight for the lock, so the last events are raised after it.
 */
static void rest(struct watch *watch)
{
	struct stp_context *context = watch->context;
	struct stp_progress *progress = &context->progress;
	u64 now = context->engine.now;

	if (!stp_waiting_thread_sleeps(&progress->waiting, now,
				       stp_min(stp_next_need(context), watch->notifications_at))) {
		stp_events_stop_deferring(context);
		return;
	}
	if (progress->calls != watch->calls)
		watch->quiet_from = now + STP_TICK;
	watch->polls = progress->polls;
	watch->calls = progress->calls;
	__atomic_fetch_add(&progress->waits, 1, __ATOMIC_SEQ_CST);
	choose_files(watch);
	if (stp_events_unlock_and_raise(context))
		wait_for_files(watch);
	stp_store_release(&progress->waits, progress->waits + 1);
	lock(context);
	stp_events_stop_deferring(context);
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
		wake_up(&watch);
		serve_files(&watch);
		work(&watch);
		if (!context->progress.stopping)
			rest(&watch);
	}
	stp_events_stop_deferring(context);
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
	int error = stp_private_fd(&progress->alarm, timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));

	if (error)
		return error;
	stp_waiting_init(&progress->waiting, context->page);
	init_alive(&context->page->alive);
	sem_init(&progress->started, 0, 0);
	error = stp_thread_spawn(&progress->thread, run, context);
	while (!error && sem_wait(&progress->started))
		;
	if (error)
		stp_private_fd_close(&progress->alarm);
	return error;
}

void stp_progress_stop(struct stp_context *context)
{
	stp_progress_lock(context);
	context->progress.stopping = true;
	stp_waiting_wake_thread(&context->progress.waiting);
	pthread_mutex_unlock(&context->lock);
	stp_thread_join(context->progress.thread);
	stp_private_fd_close(&context->progress.alarm);
}

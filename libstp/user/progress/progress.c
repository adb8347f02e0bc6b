// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The engine in the program's posts, polls and commands. */
#include "libstp/user/base/progress.h"

#include <sys/resource.h>

#include "libstp/engine/verbs/qp.h"
#include "libstp/os/clock.h"
#include "step.h"

#define DATAGRAMS_PER_STEP 16
#define BATCHES_PER_POST   4
#define LONG_BURST	   256

/* With only local traffic, a poll is too cheap to read the exact time every time. */
#define POLLS_PER_CLOCK 32

/* The calls that it takes to serve one event, and how long a post may wait for those of the next.
 */
#define CALLS_PER_EVENT 8
#define LONGEST_HOLD	(40 * STP_USEC)

#define LONGEST_LULL STP_SEC

/* A full link is tried again after half as long as it has been full. */
#define LEAST_BLOCKED_DELAY (200 * STP_USEC)
#define MOST_BLOCKED_DELAY  (100 * STP_MSEC)

/* A QP that only receives has no route. */
static void note_datagrams(struct stp_context *context, u32 count)
{
	u64 *heard_at = &context->progress.heard_at;
	bool was_recent = *heard_at;

	if (count)
		*heard_at = context->engine.now;
	else if (context->engine.now > *heard_at + LONGEST_LULL)
		*heard_at = 0;
	context->udp_users += (*heard_at != 0) - was_recent;
}

/*
 * A completion goes back to the program at once, so that its reply can carry our ACK. But where we
 * owe none and more ACKs are due, taking them together lets the program post its next batch
 * together.
 */
static bool take_datagrams(struct stp_context *context, bool drains)
{
	struct stp_engine *engine = &context->engine;
	u64 completions = engine->completions;
	u32 taken = 0;

	while (taken < DATAGRAMS_PER_STEP && stp_receiver_poll(&context->receiver)) {
		taken++;
		if (engine->completions != completions && drains)
			continue;
		if (engine->completions != completions &&
		    (stp_engine_is_ready(engine) || !stp_peers_await_more(&context->peers)))
			break;
		stp_engine_transmit(engine);
		stp_engine_set_time(engine, stp_now());
	}
	note_datagrams(context, taken);
	return taken;
}

bool stp_step(struct stp_context *context, u32 flags)
{
	struct stp_engine *engine = &context->engine;
	u64 completions = engine->completions;
	bool was_ready = stp_engine_is_ready(engine);
	bool local = stp_shm_peers_poll(&context->shm);
	bool remote;

	if (!was_ready && engine->completions != completions && flags & STP_STEP_EXPECTS_REPLY)
		return true;
	if (stp_engine_is_ready(engine) || stp_engine_is_blocked(engine))
		stp_engine_transmit(engine);
	remote = flags & STP_STEP_SOCKET && take_datagrams(context, flags & STP_STEP_DRAINS);
	if (unlikely(stp_engine_deadline(engine) <= engine->now)) {
		stp_engine_set_time(engine, stp_now());
		stp_engine_run_timers(engine);
	}
	return local || remote;
}

u64 stp_next_need(const struct stp_context *context)
{
	const struct stp_engine *engine = &context->engine;
	const struct stp_link *link;
	u64 need = stp_engine_deadline(engine);

	if (stp_engine_is_ready(engine))
		return engine->now;
	stp_list_for_each(link, &engine->blocked_links, blocked_node) {
		u64 delay = stp_excess(engine->now, link->drained_at) / 2;

		need = stp_min(need, engine->now + stp_min(stp_max(delay, LEAST_BLOCKED_DELAY),
							   MOST_BLOCKED_DELAY));
	}
	return need;
}

void stp_settle(struct stp_context *context, u64 slack)
{
	u64 need = stp_next_need(context);

	stp_waiting_settle(&context->progress.waiting, context->engine.now,
			   need == STP_NEVER ? need : need + slack);
}

static inline bool is_polled(const struct stp_context *context)
{
	return context->progress.waiting.runner == STP_RUN_BY_POLLS;
}

static struct stp_poller this_poller(void)
{
	struct rusage usage = {};

	getrusage(RUSAGE_THREAD, &usage);
	return (struct stp_poller){ pthread_self(), stp_clock(CLOCK_THREAD_CPUTIME_ID),
				    usage.ru_nvcsw };
}

/* It may have gone on polling for a tick after the renewal, and a lapse takes two. */
static bool was_preempted(const struct stp_poller *before)
{
	struct stp_poller poller = this_poller();

	return pthread_equal(poller.thread, before->thread) && poller.sleeps == before->sleeps &&
	       poller.run_time - before->run_time < STP_TICK + STP_TICK / 2;
}

static STP_NOINLINE void settle_poller(struct stp_context *context, u64 slack)
{
	context->progress.poller = this_poller();
	stp_settle(context, slack);
}

/* Our own work is no time away for the program. */
STP_INLINE void end_call(struct stp_context *context, u64 slack)
{
	if (context->progress.waiting.runner == STP_RUN_BY_WAITS)
		stp_engine_set_time(&context->engine, stp_now());
	if (!is_polled(context))
		stp_settle(context, slack);
	else if (context->progress.waiting.is_renewed)
		settle_poller(context, slack);
}

void stp_note_return(struct stp_context *context)
{
	struct stp_waiting *waiting = &context->progress.waiting;
	u64 now = stp_now();

	if (waiting->runner == STP_RUN_BY_WAITS && !waiting->waiter &&
	    now > context->engine.now + STP_PROMPT_TIME)
		stp_waiting_note_absence(waiting, now);
	stp_engine_set_time(&context->engine, now);
}

void stp_progress_dismiss_waiter(struct stp_context *context)
{
	if (!context->progress.waiting.waiter)
		return;
	stp_waiting_end_tenure(&context->progress.waiting, context->engine.now, false);
	stp_settle(context, 0);
}

void stp_progress_lock(struct stp_context *context)
{
	if (unlikely(pthread_mutex_trylock(&context->lock))) {
		__atomic_fetch_add(&context->progress.lock_waiters, 1, __ATOMIC_RELAXED);
		pthread_mutex_lock(&context->lock);
		__atomic_fetch_sub(&context->progress.lock_waiters, 1, __ATOMIC_RELAXED);
	}
	STP_SHOW_LOCKED(context);
	stp_bias_exclude(&context->device.runner);
}

STP_COLD void stp_lock_unbiased_runner(struct stp_context *context)
{
	stp_progress_lock(context);
	if (is_polled(context))
		stp_bias_earn(&context->device.runner);
}

bool stp_progress_enter(struct stp_context *context)
{
	if (context->device.is_inherited)
		return false;
	stp_faults_unblock();
	stp_progress_lock(context);
	context->progress.calls++;
	stp_engine_set_time(&context->engine, stp_now());
	return true;
}

void stp_progress_leave(struct stp_context *context)
{
	const struct stp_engine *engine = &context->engine;

	stp_engine_transmit(&context->engine);
	stp_write_once(&context->page->num_qps, engine->num_qps);
	stp_write_once(&context->page->num_cqs, engine->num_cqs);
	stp_write_once(&context->page->num_mrs, engine->keys.num_regions);
	end_call(context, 0);
	pthread_mutex_unlock(&context->lock);
}

STP_INLINE void take_turn(struct stp_context *context)
{
	struct stp_progress *progress = &context->progress;
	bool reads_socket = stp_socket_is_due(context);
	bool expects_reply =
		progress->backlog.answers && stp_waiting_has_tenure(&progress->waiting);

	progress->polls++;
	progress->completions_at_poll = context->engine.completions;
	if (stp_step(context, (reads_socket ? STP_STEP_SOCKET : 0) |
				      (expects_reply ? STP_STEP_EXPECTS_REPLY : 0)))
		stp_waiting_note_polled(&progress->waiting, context->engine.now);
	stp_waiting_renew(&progress->waiting, context->engine.now);
}

/* Whether this call serves an event that a wait has just brought, so that more calls will follow.
 */
static bool serves_event(struct stp_context *context)
{
	struct stp_backlog *backlog = &context->progress.backlog;
	const struct stp_waiting *waiting = &context->progress.waiting;
	u32 read = stp_read_once(&context->events.num_read);

	if (waiting->runner != STP_RUN_BY_WAITS || waiting->waiter)
		return false;
	if (read != backlog->events_read)
		backlog->grace = CALLS_PER_EVENT;
	backlog->events_read = read;
	return backlog->grace && backlog->grace--;
}

/*
 * Posts that leave together share a system call or a trip of cache lines. So a post waits while the
 * program has more in hand: the rest of a burst, or events that it has yet to read. A lone post
 * leaves at once, and only a tenure makes sure that the others do.
 */
STP_INLINE bool may_hold(struct stp_context *context, u32 earlier_posts)
{
	const struct stp_progress *progress = &context->progress;
	u32 batch = context->udp_users ? 2 * STP_BURST_PACKETS : STP_BURST_PACKETS / 2;

	if (!stp_waiting_has_tenure(&progress->waiting) || progress->waiting.waiter)
		return false;
	if (earlier_posts & (batch - 1) && progress->backlog.last_burst >= STP_LEAST_BURST)
		return true;
	return !is_polled(context) && serves_event(context) &&
	       stp_events_unread(&context->events) &&
	       stp_now() < context->engine.now + LONGEST_HOLD;
}

/* A sender of datagrams never finds its CQ empty, so all its posts are one burst. */
static void time_post(struct stp_context *context, u32 earlier_posts)
{
	struct stp_progress *progress = &context->progress;
	u64 before = context->engine.now;

	stp_note_return(context);
	if (earlier_posts >= LONG_BURST) {
		progress->backlog.last_burst = earlier_posts;
		progress->backlog.answers = false;
	}
	if (!earlier_posts || progress->backlog.last_burst < STP_LEAST_BURST)
		return;
	if (context->engine.now - before < STP_SPIN_TIME)
		stp_waiting_note_polled(&progress->waiting, context->engine.now);
	else
		stp_waiting_note_unpolled(&progress->waiting);
}

/* A burst may outlast the tenure, so it takes turns at the engine as polls would. */
static STP_NOINLINE void send_posted(struct stp_context *context, u32 earlier_posts)
{
	struct stp_engine *engine = &context->engine;
	const struct stp_waiting *waiting = &context->progress.waiting;

	context->progress.calls++;
	if (context->udp_users || !is_polled(context) || earlier_posts >= STP_LEAST_BURST)
		time_post(context, earlier_posts);
	else
		stp_engine_set_time(engine, stp_now_coarse());
	for (u32 i = 0; i < BATCHES_PER_POST && stp_engine_transmit(engine); i++)
		;
	if (unlikely((earlier_posts >= LONG_BURST && !(earlier_posts % STP_BURST_PACKETS)) ||
		     (stp_waiting_needs_renewal(waiting, engine->now) && !waiting->waiter)))
		take_turn(context);
	end_call(context, stp_engine_is_ready(engine) ? 0 : STP_TICK);
}

int stp_progress_post(struct stp_context *context, struct stp_qp *qp)
{
	struct stp_backlog *backlog = &context->progress.backlog;
	u32 earlier_posts;
	u8 *slot;

	if (unlikely(context->device.is_inherited))
		return -EIO;
	slot = stp_runner_lock(context);
	stp_qp_schedule(qp);
	earlier_posts = backlog->burst++;
	if (!earlier_posts)
		backlog->answers = backlog->has_delivered;
	if (may_hold(context, earlier_posts))
		context->progress.waiting.served++;
	else
		send_posted(context, earlier_posts);
	stp_runner_unlock(context, slot);
	return 0;
}

/* The tenure must be renewed in time, so only polls that follow each other closely skip the clock.
 */
static STP_NOINLINE void time_poll(struct stp_context *context)
{
	struct stp_progress *progress = &context->progress;

	/* Another thread is in its wait, and would be woken for each packet of this one's. */
	if (progress->waiting.waiter)
		stp_waiting_end_tenure(&progress->waiting, context->engine.now, true);
	stp_note_return(context);
	if (stp_waiting_has_lapsed(&progress->waiting))
		stp_waiting_poller_returns(&progress->waiting, context->engine.now,
					   was_preempted(&progress->poller));
	progress->unclocked_polls =
		context->engine.now - progress->clocked_at < STP_SPIN_TIME ? POLLS_PER_CLOCK : 0;
	progress->clocked_at = context->engine.now;
}

static void poll_locked(struct stp_context *context)
{
	struct stp_progress *progress = &context->progress;

	progress->calls++;
	if (context->udp_users || !is_polled(context) || !progress->unclocked_polls)
		time_poll(context);
	else
		progress->unclocked_polls--;
	take_turn(context);
	progress->backlog.has_delivered =
		context->engine.completions != progress->completions_at_poll;
	end_call(context, STP_TICK);
}

void stp_progress_poll(struct stp_context *context)
{
	struct stp_backlog *backlog = &context->progress.backlog;
	u8 *slot;

	if (unlikely(context->device.is_inherited))
		return;
	slot = stp_runner_lock(context);
	if (backlog->burst)
		backlog->last_burst = backlog->burst;
	else if (backlog->has_delivered && stp_engine_is_ready(&context->engine))
		backlog->answers = false;
	backlog->burst = 0;
	if (is_polled(context) || !serves_event(context))
		poll_locked(context);
	stp_runner_unlock(context, slot);
}

/* The program is about to sleep, and only a wait that passes through the preload can keep a tenure.
 */
int stp_progress_arm(struct stp_context *context, struct stp_cq *cq, bool solicited_only)
{
	struct stp_waiting *waiting = &context->progress.waiting;
	u8 *slot;

	if (unlikely(context->device.is_inherited))
		return -EIO;
	slot = stp_runner_lock(context);
	stp_cq_arm(cq, solicited_only);
	stp_waiting_note_unpolled(waiting);
	if (is_polled(context)) {
		stp_engine_set_time(&context->engine, stp_now());
		stp_waiting_end_tenure(waiting, context->engine.now, true);
		stp_engine_transmit(&context->engine);
		stp_settle(context, 0);
	}
	stp_runner_unlock(context, slot);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The engine on the program's own threads. */
#include "libstp/user/base/progress.h"

#include "libstp/engine/verbs/qp.h"
#include "libstp/os/clock.h"
#include "libstp/os/fault_mask.h"
#include "step.h"

#define DATAGRAMS_PER_STEP 16
#define BATCHES_PER_POST   4
#define LONG_BURST	   256
/* With only local traffic, a poll is too cheap to read the exact time or the socket every time. */
#define POLLS_PER_CLOCK	 32
#define POLLS_PER_SOCKET 4096

/*
 * A completion goes back to the program at once, so that its reply can carry our ACK. But where we
 * owe none and more ACKs are due, taking them together lets the program post its next batch
 * together.
 */
static bool take_datagrams(struct stp_context *context)
{
	struct stp_engine *engine = &context->engine;
	u64 completions = engine->completions;
	u32 taken = 0;

	while (taken < DATAGRAMS_PER_STEP && stp_receiver_poll(&context->receiver)) {
		taken++;
		if (engine->completions != completions &&
		    (stp_engine_is_ready(engine) || !stp_peers_await_more(&context->peers)))
			break;
		stp_engine_transmit(engine);
		stp_engine_set_time(engine, stp_now());
	}
	return taken;
}

/*
 * Whether the program has been posting straight after each completion. If so, a step that brings
 * one returns without sending its ACK, which then shares a slot with the program's reply.
 */
static bool expects_reply(const struct stp_progress *progress)
{
	return progress->answers && progress->is_busy_polled;
}

bool stp_step(struct stp_context *context, bool with_socket)
{
	struct stp_engine *engine = &context->engine;
	u64 completions = engine->completions;
	bool was_ready = stp_engine_is_ready(engine);
	bool local = stp_shm_peers_poll(&context->shm);
	bool remote;

	if (!was_ready && engine->completions != completions && expects_reply(&context->progress))
		return true;
	if (stp_engine_is_ready(engine) || stp_engine_is_blocked(engine))
		stp_engine_transmit(engine);
	remote = with_socket && take_datagrams(context);
	if (unlikely(stp_engine_deadline(engine) <= engine->now)) {
		stp_engine_set_time(engine, stp_now());
		stp_engine_run_timers(engine);
	}
	return local || remote;
}

static void wake_thread(struct stp_context *context)
{
	if (context->progress.wake_at)
		stp_doorbell_ring(context->doorbell);
	context->progress.wake_at = 0;
}

static void enter_busy_polling(struct stp_context *context)
{
	if (context->progress.is_busy_polled)
		return;
	stp_write_once(&context->progress.is_busy_polled, true);
	stp_write_once(&context->page->wakeup, STP_WAKEUP_POLLED);
	wake_thread(context);
}

void stp_note_polled_batch(struct stp_context *context)
{
	struct stp_progress *progress = &context->progress;

	if (!progress->is_busy_polled && ++progress->streak >= progress->streak_needed)
		enter_busy_polling(context);
}

void stp_progress_take_over(struct stp_context *context)
{
	context->progress.streak = 0;
	if (!context->progress.is_busy_polled)
		return;
	stp_write_once(&context->progress.is_busy_polled, false);
	stp_write_once(&context->page->wakeup, STP_WAKEUP_AWAKE);
	stp_doorbell_ring(context->doorbell);
}

void stp_progress_lock(struct stp_context *context)
{
	if (unlikely(pthread_mutex_trylock(&context->lock))) {
		__atomic_fetch_add(&context->progress.lock_waiters, 1, __ATOMIC_RELAXED);
		pthread_mutex_lock(&context->lock);
		__atomic_fetch_sub(&context->progress.lock_waiters, 1, __ATOMIC_RELAXED);
	}
	stp_bias_exclude(&context->device.runner);
}

static STP_COLD void lock_unbiased(struct stp_context *context)
{
	stp_progress_lock(context);
	if (context->progress.is_busy_polled)
		stp_bias_earn(&context->device.runner);
}

/* For posts and polls. The result is for unlock(). */
static inline u8 *lock(struct stp_context *context)
{
	u8 *slot = stp_bias_enter(&context->device.runner);

	stp_faults_unblock();
	if (unlikely(!slot))
		lock_unbiased(context);
	return slot;
}

static inline void unlock(struct stp_context *context, u8 *slot)
{
	if (likely(slot))
		stp_bias_leave(slot);
	else
		pthread_mutex_unlock(&context->lock);
}

static void begin_call(struct stp_context *context, bool exact_time)
{
	context->progress.calls++;
	stp_engine_set_time(&context->engine, exact_time ? stp_now() : stp_now_coarse());
}

/* The program may never call again, so the thread must look within `slack` of the next need. */
static void end_call(struct stp_context *context, u64 slack)
{
	const struct stp_progress *progress = &context->progress;

	if (!progress->is_busy_polled &&
	    stp_excess(progress->wake_at, stp_next_need(context)) > slack)
		wake_thread(context);
}

bool stp_progress_enter(struct stp_context *context)
{
	if (context->device.is_inherited)
		return false;
	stp_faults_unblock();
	stp_progress_lock(context);
	begin_call(context, true);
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

/* Counts as a sign that the program runs the engine. */
STP_INLINE void take_turn(struct stp_context *context)
{
	struct stp_progress *progress = &context->progress;

	progress->completions_at_poll = context->engine.completions;
	if (stp_step(context, context->udp_users || !(progress->polls % POLLS_PER_SOCKET)))
		stp_note_polled_batch(context);
}

/* How many posts make a batch. It is a power of two. */
static inline u32 gathered_posts(const struct stp_context *context)
{
	return context->udp_users ? STP_BURST_PACKETS : STP_BURST_PACKETS / 2;
}

/*
 * A program that posts in bursts and then polls has its posts gathered into batches, which share
 * a system call or a trip of cache lines. The first after a poll always leaves at once.
 */
static bool may_gather(const struct stp_context *context, u32 earlier_posts)
{
	const struct stp_progress *progress = &context->progress;
	bool completes_batch = !(earlier_posts & (gathered_posts(context) - 1));
	bool posts_in_bursts = progress->last_burst >= STP_LEAST_BURST;

	return !completes_batch && posts_in_bursts && progress->is_busy_polled;
}

/*
 * A burst of posts over many QPs can last longer than a tick. It must poll now and then, or the
 * thread would conclude that the program has stopped, and compete with it for the lock.
 *
 * A sender of datagrams never finds its CQ empty, so all its posts are one burst. If they come
 * quickly, that shows as well as polling would that the program runs the engine.
 */
static STP_NOINLINE void poll_within_burst(struct stp_context *context)
{
	struct stp_progress *progress = &context->progress;

	progress->last_burst = progress->burst;
	progress->answers = false;
	if (context->engine.now - progress->burst_polled_at < STP_TICK)
		enter_busy_polling(context);
	progress->burst_polled_at = context->engine.now;
	stp_write_once(&progress->polls, progress->polls + 1);
	take_turn(context);
}

static STP_NOINLINE void send_posted(struct stp_context *context, u32 earlier_posts)
{
	struct stp_engine *engine = &context->engine;

	begin_call(context, context->udp_users || !context->progress.is_busy_polled);
	for (u32 i = 0; i < BATCHES_PER_POST && stp_engine_transmit(engine); i++)
		;
	if (unlikely(earlier_posts >= LONG_BURST && !(earlier_posts % STP_BURST_PACKETS)))
		poll_within_burst(context);
	end_call(context, stp_engine_is_ready(engine) ? 0 : STP_TICK);
}

int stp_progress_post(struct stp_context *context, struct stp_qp *qp)
{
	u32 earlier_posts;
	u8 *slot;

	if (unlikely(context->device.is_inherited))
		return -EIO;
	slot = lock(context);
	stp_qp_schedule(qp);
	earlier_posts = context->progress.burst++;
	if (!earlier_posts)
		context->progress.answers = context->progress.has_delivered;
	if (!may_gather(context, earlier_posts))
		send_posted(context, earlier_posts);
	unlock(context, slot);
	return 0;
}

void stp_progress_poll(struct stp_context *context)
{
	struct stp_progress *progress = &context->progress;
	u32 polls;
	u8 *slot;

	if (unlikely(context->device.is_inherited))
		return;
	slot = lock(context);
	if (progress->burst)
		progress->last_burst = progress->burst;
	else if (progress->has_delivered && stp_engine_is_ready(&context->engine))
		progress->answers = false;
	progress->burst = 0;
	polls = progress->polls + 1;
	stp_write_once(&progress->polls, polls);
	begin_call(context,
		   context->udp_users || !progress->is_busy_polled || !(polls % POLLS_PER_CLOCK));
	take_turn(context);
	progress->has_delivered = context->engine.completions != progress->completions_at_poll;
	end_call(context, STP_TICK);
	unlock(context, slot);
}

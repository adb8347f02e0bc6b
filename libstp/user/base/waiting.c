// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "waiting.h"

#define LEAST_EVIDENCE 16
#define MOST_EVIDENCE  4096

/* So many wake-ups take as long as the end of a tenure can hold traffic up. */
#define TURNS_TO_PAY 256

#define SPIN_PER_EVENT (10 * STP_USEC)

/* The alarm has fired, and must be set again even to the same time. */
#define FIRED 0

/* It is set for the thread's own sake, and nobody else may put it off. */
#define URGENT 1

void stp_waiting_init(struct stp_waiting *waiting, struct stp_context_page *page)
{
	*waiting = (struct stp_waiting){
		.page = page,
		.thread_is_awake = true,
		.alarm = STP_NEVER,
		.second_look_at = STP_NEVER,
		.polls.needed = LEAST_EVIDENCE,
		.waits.needed = LEAST_EVIDENCE,
	};
	page->wakeup = STP_WAKEUP_AWAKE;
}

static bool someone_sleeps_on_doorbell(const struct stp_waiting *waiting)
{
	return !stp_waiting_has_tenure(waiting) || waiting->waiter_is_asleep;
}

static u64 lapses_at(const struct stp_waiting *waiting)
{
	return waiting->tenure_end + (waiting->runner == STP_RUN_BY_POLLS ? waiting->allowance : 0);
}

static enum stp_wakeup wakeup_of(const struct stp_waiting *waiting)
{
	if (waiting->runner == STP_RUN_BY_POLLS)
		return STP_WAKEUP_POLLED;
	return someone_sleeps_on_doorbell(waiting) && !waiting->thread_is_awake ? STP_WAKEUP_ASLEEP
										: STP_WAKEUP_AWAKE;
}

/* Tells local senders whether to ring. Returns false if one of them may have missed the news. */
static bool publish(struct stp_waiting *waiting)
{
	struct stp_context_page *page = waiting->page;
	enum stp_wakeup wakeup = wakeup_of(waiting);

	if (wakeup == page->wakeup)
		return true;
	if (wakeup != STP_WAKEUP_ASLEEP) {
		stp_write_once(&page->wakeup, wakeup);
		return true;
	}
	stp_write_once(&page->sleep_count, page->sleep_count + 1);
	stp_store_release(&page->wakeup, wakeup);
	stp_full_barrier();
	return !stp_waiting_has_pending(waiting);
}

/* An alarm that is too early costs a wake-up, and setting it costs a system call. */
static void set_alarm(struct stp_waiting *waiting, u64 need, bool may_put_off)
{
	u64 time = stp_min(need, waiting->second_look_at);

	if (!someone_sleeps_on_doorbell(waiting)) {
		time = lapses_at(waiting);
		may_put_off |= waiting->is_renewed;
	}
	waiting->is_renewed = false;
	may_put_off &= waiting->alarm != URGENT;
	if (time < waiting->alarm || (may_put_off && time != waiting->alarm)) {
		waiting->alarm = time;
		stp_waiting_set_alarm(waiting, time);
	}
}

void stp_waiting_settle(struct stp_waiting *waiting, u64 now, u64 need)
{
	bool is_unwatched = !stp_waiting_has_tenure(waiting) && !waiting->thread_watches;

	if (!publish(waiting) || is_unwatched)
		need = now;
	if (!waiting->thread_is_awake)
		set_alarm(waiting, need, false);
}

void stp_waiting_wake_thread(struct stp_waiting *waiting)
{
	if (waiting->thread_is_awake)
		return;
	waiting->alarm = URGENT;
	stp_waiting_set_alarm(waiting, URGENT);
}

static void grant(struct stp_waiting *waiting, enum stp_runner runner, u64 now)
{
	waiting->runner = runner;
	waiting->needed_at_lapse = 0;
	waiting->tenure_end = now;
	stp_waiting_renew(waiting, now);
}

static bool earn(struct stp_waiting *waiting, struct stp_evidence *evidence, enum stp_runner runner,
		 u64 now)
{
	if (evidence->count < evidence->needed)
		return false;
	waiting->served = 0;
	waiting->served_at_absence = 0;
	grant(waiting, runner, now);
	return true;
}

void stp_waiting_earn_by_polls(struct stp_waiting *waiting, u64 now)
{
	waiting->polls.count++;
	earn(waiting, &waiting->polls, STP_RUN_BY_POLLS, now);
}

void stp_waiting_end_tenure(struct stp_waiting *waiting, u64 now, bool has_cost)
{
	bool was_polled = waiting->runner == STP_RUN_BY_POLLS;
	struct stp_evidence *evidence = was_polled ? &waiting->polls : &waiting->waits;

	if (!stp_waiting_has_tenure(waiting))
		return;
	if (waiting->served >= TURNS_TO_PAY)
		evidence->needed = LEAST_EVIDENCE;
	else if (has_cost)
		evidence->needed = stp_min(2ULL * evidence->needed, MOST_EVIDENCE);
	evidence->count = 0;
	/* A sender that has seen POLLED makes no fence, so its packet may show only later. */
	if (was_polled)
		waiting->second_look_at = now + STP_TICK;
	waiting->runner = STP_RUN_BY_THREAD;
	waiting->waiter = NULL;
	waiting->waiter_is_asleep = false;
}

void stp_waiting_lapse(struct stp_waiting *waiting, u64 now, bool has_cost)
{
	if (waiting->runner == STP_RUN_BY_POLLS)
		waiting->needed_at_lapse = waiting->polls.needed;
	stp_waiting_end_tenure(waiting, now, has_cost);
}

void stp_waiting_poller_returns(struct stp_waiting *waiting, u64 now, bool was_preempted)
{
	if (!was_preempted) {
		waiting->needed_at_lapse = 0;
		waiting->allowance = 0;
		return;
	}
	waiting->polls.needed = stp_min(waiting->polls.needed, waiting->needed_at_lapse);
	waiting->allowance =
		stp_min(2 * (now - waiting->tenure_end + STP_TICK), STP_MOST_ALLOWANCE);
	grant(waiting, STP_RUN_BY_POLLS, now);
}

void stp_waiting_note_absence(struct stp_waiting *waiting, u64 now)
{
	if (waiting->served - waiting->served_at_absence < LEAST_EVIDENCE / 2)
		stp_waiting_end_tenure(waiting, now, false);
	waiting->served_at_absence = waiting->served;
}

bool stp_waiting_thread_wakes(struct stp_waiting *waiting, u64 now, bool by_alarm)
{
	waiting->thread_is_awake = true;
	if (by_alarm || waiting->alarm == URGENT)
		waiting->alarm = FIRED;
	if (now >= waiting->second_look_at)
		waiting->second_look_at = STP_NEVER;
	publish(waiting);
	return !someone_sleeps_on_doorbell(waiting) && now >= lapses_at(waiting);
}

bool stp_waiting_thread_sleeps(struct stp_waiting *waiting, u64 now, u64 need)
{
	waiting->thread_is_awake = false;
	if (!publish(waiting)) {
		stp_waiting_thread_wakes(waiting, now, false);
		return false;
	}
	waiting->thread_watches = !stp_waiting_has_tenure(waiting);
	set_alarm(waiting, need, true);
	return true;
}

bool stp_waiting_begin(struct stp_waiting *waiting, const void *wait, u64 now, u32 events, u64 away)
{
	if (waiting->waiter || waiting->runner == STP_RUN_BY_POLLS)
		return false;
	if (!stp_waiting_has_tenure(waiting)) {
		waiting->waits.count = away > STP_PROMPT_TIME ? 0 : waiting->waits.count + events;
		if (!earn(waiting, &waiting->waits, STP_RUN_BY_WAITS, now))
			return false;
	}
	waiting->waiter = wait;
	waiting->served++;
	return true;
}

bool stp_waiting_waiter_sleeps(struct stp_waiting *waiting, u64 now, u64 need)
{
	waiting->waiter_is_asleep = true;
	waiting->slept_at = now;
	if (!publish(waiting)) {
		waiting->waiter_is_asleep = false;
		publish(waiting);
		return false;
	}
	/* A short sleep is over before the alarm for the tenure would fire, so that may stand. */
	if (!waiting->thread_is_awake)
		set_alarm(waiting, need, waiting->sleep_outlasts_tenure);
	return true;
}

void stp_waiting_waiter_wakes(struct stp_waiting *waiting, u64 now)
{
	waiting->waiter_is_asleep = false;
	waiting->waiter_sleeps_long = now - waiting->slept_at > STP_TICK / 2;
	waiting->sleep_outlasts_tenure = now - waiting->slept_at > STP_TICK + STP_TICK / 2;
	stp_waiting_renew(waiting, now);
}

void stp_waiting_end(struct stp_waiting *waiting, u64 now)
{
	if (waiting->waiter_is_asleep)
		stp_waiting_waiter_wakes(waiting, now);
	waiting->waiter = NULL;
}

u64 stp_spin_begin(struct stp_spin *spin, u64 now, u32 events)
{
	if (!spin->skips)
		return now + stp_min(STP_SPIN_TIME + stp_excess(events, 1) * SPIN_PER_EVENT,
				     STP_PROMPT_TIME);
	spin->skips--;
	return 0;
}

void stp_spin_end(struct stp_spin *spin, bool has_paid)
{
	spin->penalty = has_paid ? spin->penalty / 2 : spin->penalty << 1 | 1;
	spin->skips = has_paid ? 0 : spin->penalty;
}

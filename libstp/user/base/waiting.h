/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The waiting policy: who runs the engine, who sleeps on the socket and the doorbell, and when the
 * progress thread must wake. It makes no system call and reads no clock. The context's lock covers
 * it.
 *
 * The thread runs the engine unless the program holds a tenure. A program earns one by polling when
 * packets come, or by going back to its wait promptly after each event. No packet wakes the thread
 * meanwhile. Each turn of the program's renews the tenure, and the thread's alarm marks its end, so
 * the traffic of a program that stops without warning waits for up to two ticks.
 *
 * A poller that has only had to wait for a processor has not stopped, and a thread that woke for
 * each of its packets would make the shortage worse. It gets its tenure back, and that then lasts
 * longer by as much as it has lately been kept waiting.
 */
#ifndef STP_USER_BASE_WAITING_H
#define STP_USER_BASE_WAITING_H

#include "libstp/control/pages.h"

#define STP_TICK STP_MSEC

/* A program that stays away for longer than this keeps others' requests waiting. */
#define STP_PROMPT_TIME (200 * STP_USEC)

/* About twice what it takes to wake a peer and hear from it. */
#define STP_SPIN_TIME (50 * STP_USEC)

#define STP_MOST_ALLOWANCE (16 * STP_TICK)
#define STP_ALLOWANCE_LIFE 32 /* renewals */

enum stp_runner {
	STP_RUN_BY_THREAD,
	STP_RUN_BY_POLLS,
	STP_RUN_BY_WAITS, /* and by the polls between them */
};

/* Signs that a tenure would pay. More are needed after each one that did not. */
struct stp_evidence {
	u32 count;
	u32 needed;
};

/* Each spin that finds nothing doubles the number of sleeps that then go without one. */
struct stp_spin {
	u8 skips;
	u8 penalty;
};

struct stp_waiting {
	struct stp_context_page *page;
	u8 runner;
	bool is_renewed; /* since the alarm was set */
	bool thread_is_awake;
	bool thread_watches; /* it sleeps on the socket and the doorbell */
	bool waiter_is_asleep;
	bool waiter_sleeps_long; /* these two are guesses from its latest sleep */
	bool sleep_outlasts_tenure;
	const void *waiter; /* the program's wait that holds the tenure, if one is in progress */
	u32 served;	    /* turns under this tenure that spared the thread a wake-up */
	u32 served_at_absence;
	u32 needed_at_lapse; /* unless zero, the poller's tenure has run out, and it is still away
			      */
	u64 tenure_end;
	u64 allowance; /* added to a poller's tenure */
	u64 slept_at;
	u64 alarm;
	u64 second_look_at;
	struct stp_evidence polls;
	struct stp_evidence waits;
};

/* The thread starts awake. */
void stp_waiting_init(struct stp_waiting *waiting, struct stp_context_page *page);

/*
 * After anything that may have changed the runner or `need`, which is when the engine must run if
 * no packet comes.
 */
void stp_waiting_settle(struct stp_waiting *waiting, u64 now, u64 need);

void stp_waiting_wake_thread(struct stp_waiting *waiting);

static inline bool stp_waiting_has_tenure(const struct stp_waiting *waiting)
{
	return waiting->runner != STP_RUN_BY_THREAD;
}

static inline bool stp_waiting_needs_renewal(const struct stp_waiting *waiting, u64 now)
{
	return now + STP_TICK >= waiting->tenure_end && stp_waiting_has_tenure(waiting);
}

/* The program has run the engine. */
static inline void stp_waiting_renew(struct stp_waiting *waiting, u64 now)
{
	if (likely(!stp_waiting_needs_renewal(waiting, now)))
		return;
	waiting->tenure_end = now + 2 * STP_TICK;
	waiting->allowance -= waiting->allowance / STP_ALLOWANCE_LIFE;
	waiting->is_renewed = true;
}

void stp_waiting_earn_by_polls(struct stp_waiting *waiting, u64 now);

/* Packets came while the program polled, or it has posted in haste. */
static inline void stp_waiting_note_polled(struct stp_waiting *waiting, u64 now)
{
	if (likely(stp_waiting_has_tenure(waiting)))
		waiting->served++;
	else
		stp_waiting_earn_by_polls(waiting, now);
}

/* Packets came that a poll would not have taken in time. */
static inline void stp_waiting_note_missed(struct stp_waiting *waiting)
{
	waiting->polls.count = stp_excess(waiting->polls.count, 2);
}

/* The program is about to sleep, or has slowed down. */
static inline void stp_waiting_note_unpolled(struct stp_waiting *waiting)
{
	waiting->polls.count = 0;
	waiting->needed_at_lapse = 0;
	waiting->allowance = 0;
}

/* Gives the engine back to the thread. A tenure that `has_cost` something must have paid for it. */
void stp_waiting_end_tenure(struct stp_waiting *waiting, u64 now, bool has_cost);

/* The same for a tenure that has run out. */
void stp_waiting_lapse(struct stp_waiting *waiting, u64 now, bool has_cost);

static inline bool stp_waiting_has_lapsed(const struct stp_waiting *waiting)
{
	return waiting->needed_at_lapse;
}

/* The first poll after a lapse. */
void stp_waiting_poller_returns(struct stp_waiting *waiting, u64 now, bool was_preempted);

/* The program has not been prompt. It may only have lost its processor, so once is forgiven. */
void stp_waiting_note_absence(struct stp_waiting *waiting, u64 now);

/* Whether the tenure has run out, or the waiter that holds it has not been given a processor. */
bool stp_waiting_thread_wakes(struct stp_waiting *waiting, u64 now, bool by_alarm);

/* This and the waiter's return false if a packet has come meanwhile. The caller then stays awake.
 */
bool stp_waiting_thread_sleeps(struct stp_waiting *waiting, u64 now, u64 need);

/*
 * Whether this wait is to run the engine, until `waiter` names it no longer. The program has read
 * so many `events` since its last wait, and comes back `away` after the last of them.
 */
bool stp_waiting_begin(struct stp_waiting *waiting, const void *wait, u64 now, u32 events,
		       u64 away);
bool stp_waiting_waiter_sleeps(struct stp_waiting *waiting, u64 now, u64 need);
void stp_waiting_waiter_wakes(struct stp_waiting *waiting, u64 now);
void stp_waiting_end(struct stp_waiting *waiting, u64 now);

/*
 * Until when to spin, or zero. The answers to many `events` take longer to come than that to one.
 * After a spin, say whether it found what it was for.
 */
u64 stp_spin_begin(struct stp_spin *spin, u64 now, u32 events);
void stp_spin_end(struct stp_spin *spin, bool has_paid);

/* The policy's user defines these. */
bool stp_waiting_has_pending(struct stp_waiting *waiting);
void stp_waiting_set_alarm(struct stp_waiting *waiting, u64 time);

#endif

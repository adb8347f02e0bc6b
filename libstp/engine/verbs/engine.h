/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * An engine is a set of QPs with their keys and queues. Packets and the time go in; packets,
 * completions and a deadline come out. It never sleeps and has no lock: its host lets one runner
 * at a time call any function on it or its objects.
 */
#ifndef STP_ENGINE_VERBS_ENGINE_H
#define STP_ENGINE_VERBS_ENGINE_H

#include "host.h"
#include "libstp/engine/abi/debug_config.h"
#include "libstp/engine/counters/counters.h"
#include "libstp/engine/base/timer.h"
#include "tx.h"

#define STP_QP_BUCKETS 16384

#define STP_LONGEST_ACK_DELAY (2 * STP_MSEC)

struct stp_engine_config {
	struct stp_counters *counters;
	const struct stp_explainer *explainer;
	/* For a host that marks regions with `may_have_holes`: whether a range touches none. */
	bool (*is_mapped)(void *pages, u64 address, u64 length);
	bool delays_acks; /* see transport/ack_delay.c */
	bool strict;	  /* refuse whatever a card would */
};

/* For QPs and peers. */
struct stp_engine_timer {
	struct stp_timer timer;
	void (*expire)(struct stp_engine_timer *timer);
};

struct stp_engine {
	struct stp_engine_config config;
	u64 now;
	u64 completions; /* a running count, by which a host sees that there is one to report */
	u64 resumptions; /* another: of the times that a full link has made room for a QP */
	u32 early_links; /* the host schedules its UD QPs when there are none any more */
	u64 syncs;
	struct stp_list ready_qps;
	struct stp_list blocked_links; /* that are polled for room */
	struct stp_list woken_links;
	struct stp_list links_to_flush;
	struct stp_list groups;
	struct stp_timers timers;
	u32 num_timers;
	u32 num_qps, num_cqs, num_srqs, num_pds, num_groups;

	const struct stp_stage *stages[STP_NUM_STAGES]; /* those that any QP has used */
	struct stp_tx tx;
	/* Too large for a kernel's stack. Nothing here outlasts the call that uses it. */
	struct {
		struct stp_span spans[STP_MAX_SGE];
		struct stp_qp_counters unread_counters;
		struct stp_sentence sentence;
	} scratch;
	struct stp_inspection inspection;
	struct stp_user own_user;
	struct stp_keys keys;
	struct stp_qp *qps[STP_QP_BUCKETS];
};

/* The time may lag by a few milliseconds, but not for stp_engine_run_timers() or on a network. */
static inline void stp_engine_set_time(struct stp_engine *engine, u64 now)
{
	engine->now = stp_max(engine->now, now);
}

/* A QP is waiting for room on a link, so stp_engine_transmit() is worth trying again soon. */
static inline bool stp_engine_is_blocked(const struct stp_engine *engine)
{
	return !stp_list_empty(&engine->blocked_links);
}

static inline bool stp_engine_is_ready(const struct stp_engine *engine)
{
	return !stp_list_empty(&engine->ready_qps) || !stp_list_empty(&engine->woken_links) ||
	       !stp_list_empty(&engine->links_to_flush);
}

static inline u64 stp_engine_deadline(const struct stp_engine *engine)
{
	return stp_timers_deadline(&engine->timers);
}

/* Reserves room for the timer, so that setting it cannot fail. */
static inline int stp_engine_add_timer(struct stp_engine *engine, struct stp_engine_timer *timer,
				       void (*expire)(struct stp_engine_timer *timer))
{
	if (stp_timers_reserve(&engine->timers, engine->num_timers + 1))
		return -ENOMEM;
	engine->num_timers++;
	*timer = (struct stp_engine_timer){ { STP_NEVER, 0 }, expire };
	return 0;
}

static inline void stp_engine_remove_timer(struct stp_engine *engine,
					   struct stp_engine_timer *timer)
{
	stp_timer_cancel(&engine->timers, &timer->timer);
	engine->num_timers--;
}

/* The timer expires then or earlier, so its handler looks at each deadline for itself. */
static inline void stp_engine_wake_at(struct stp_engine *engine, struct stp_engine_timer *timer,
				      u64 deadline)
{
	if (deadline < timer->timer.deadline)
		stp_timer_advance(&engine->timers, &timer->timer, deadline);
}

/* The link may have room again, so its blocked QPs get their turns. */
static inline void stp_link_wake(struct stp_engine *engine, struct stp_link *link)
{
	if (stp_list_empty(&link->blocked_qps))
		return;
	stp_list_remove(&link->blocked_node);
	stp_list_append(&engine->woken_links, &link->blocked_node);
}

/* Its `flush` is called once every QP that is ready has had a turn. */
static inline void stp_link_want_flush(struct stp_engine *engine, struct stp_link *link)
{
	if (!stp_list_linked(&link->flush_node))
		stp_list_append(&engine->links_to_flush, &link->flush_node);
}

static inline bool stp_key_is_closing(const struct stp_pd *pd, u32 key)
{
	const struct stp_key *entry =
		unlikely(pd->closing) ? stp_key_find(&pd->engine->keys, key) : NULL;

	return entry && entry->pd == pd && entry->is_closing;
}

/* As `stpctl` has set it. */
static inline bool stp_engine_link_is_down(const struct stp_engine *engine)
{
	return engine->inspection.config.link_is_down;
}

/* The body may create and destroy none. */
#define stp_engine_for_each_qp(engine, qp)                      \
	for (u32 bucket = 0; bucket < STP_QP_BUCKETS; bucket++) \
		for ((qp) = (engine)->qps[bucket]; (qp); (qp) = (qp)->bucket_next)

/* Makes stp_count() add to `counters`. Returns those that it added to before, to be put back. */
static inline struct stp_counters *stp_count_into(struct stp_engine *engine,
						  struct stp_counters *counters)
{
	struct stp_counters *before = engine->config.counters;

	engine->config.counters = counters;
	return before;
}

static inline void stp_count(const struct stp_engine *engine, enum stp_counter which, u64 n)
{
	stp_counter_add(engine->config.counters, which, n);
}

#endif

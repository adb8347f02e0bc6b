/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * An engine is a set of QPs with their keys and queues. Packets and the time go in; packets,
 * completions and a deadline come out. It never sleeps and has no lock: its host lets one runner
 * at a time call any function on it or its objects.
 */
#ifndef STP_ENGINE_VERBS_ENGINE_H
#define STP_ENGINE_VERBS_ENGINE_H

#include "host.h"
#include "libstp/engine/extensions/debug/inspect.h"
#include "libstp/engine/scheduled/grants.h"
#include "libstp/engine/base/ranges.h"
#include "libstp/engine/base/timer.h"
#include "tx.h"

#define STP_QP_BUCKETS	  16384
#define STP_PACER_BUCKETS 64

#define STP_LONGEST_ACK_DELAY STP_MSEC

struct stp_engine_config {
	struct stp_counters *counters;
	const struct stp_explainer *explainer;
	/* For a host that marks regions with `may_have_holes`: whether a range touches none. */
	bool (*is_mapped)(void *pages, u64 address, u64 length);
	u32 receive_budget; /* bytes of payload that the host's network queue can really hold */
	bool scheduled;	    /* offer scheduled transfer to peers */
	bool data_crc;
	bool delays_acks; /* see transport/ack_delay.c */
	bool strict;	  /* refuse whatever a card would */
};

struct stp_engine {
	struct stp_engine_config config;
	u64 now;
	u64 completions; /* a running count, by which a host sees that there is one to report */
	u64 resumptions; /* another: of the times that a full link has made room for a QP */
	u64 incarnations;
	u64 syncs;
	struct stp_list ready_qps;
	struct stp_list blocked_links;
	struct stp_list groups;
	struct stp_timers timers;
	struct stp_grant_pool grants;
	u32 early_bytes; /* see placement/sequence.c */
	u32 num_qps, num_cqs, num_srqs, num_pds, num_groups;

	struct stp_tx tx;
	/* Too large for a kernel's stack. Nothing here outlasts the call that uses it. */
	struct {
		struct stp_span spans[STP_MAX_SGE];
		struct stp_span other_spans[STP_MAX_SGE];
		struct stp_range ranges[STP_MAX_RANGES];
		u8 states[STP_STREAM_LONG + 1][STP_MAX_RANGES * STP_RANGE_SIZE];
		struct stp_qp_counters unread_counters;
		struct stp_sentence sentence;
	} scratch;
	struct stp_inspection inspection;
	struct stp_user own_user;
	struct stp_list pacers[STP_PACER_BUCKETS];
	struct stp_keys keys;
	struct stp_qp *qps[STP_QP_BUCKETS];
};

/* `engine` must be zeroed. */
void stp_engine_init(struct stp_engine *engine, const struct stp_engine_config *config, u64 now);

/* Its QPs, CQs and SRQs must be gone. */
void stp_engine_free(struct stp_engine *engine);

/* The time may lag by a few milliseconds, but not for stp_engine_run_timers() or on a network. */
static inline void stp_engine_set_time(struct stp_engine *engine, u64 now)
{
	engine->now = stp_max(engine->now, now);
}

/* What the packets call for is sent by the next stp_engine_transmit(). */
void stp_engine_receive(struct stp_engine *engine, struct stp_packet *packets, u32 count);

/* Gives each QP that has something to send one batch. Returns whether any has more. */
bool stp_engine_transmit(struct stp_engine *engine);

/* A QP is waiting for room on a link, so stp_engine_transmit() is worth trying again soon. */
static inline bool stp_engine_is_blocked(const struct stp_engine *engine)
{
	return !stp_list_empty(&engine->blocked_links);
}

static inline bool stp_engine_is_ready(const struct stp_engine *engine)
{
	return !stp_list_empty(&engine->ready_qps);
}

static inline u64 stp_engine_deadline(const struct stp_engine *engine)
{
	return stp_timers_deadline(&engine->timers);
}

void stp_engine_run_timers(struct stp_engine *engine);

/* Moves every QP that is in use to the error state. */
void stp_engine_fail(struct stp_engine *engine);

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

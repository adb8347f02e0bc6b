/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Flow control for UC and UD, which on a card is the lossless fabric's job. A sender asks the
 * receiving host, in a Hello to its QP1, how much more its queue can hold, and waits rather than
 * send beyond that. A peer that does not answer, being foreign or stopped, is not waited for long.
 *
 * In both query and answer `cookie` names the flow, and `echo` is what it had spent when it asked.
 * The answer's `credit` is how much more it may spend.
 */
#ifndef STP_ENGINE_SCHEDULED_PACING_H
#define STP_ENGINE_SCHEDULED_PACING_H

#include "libstp/engine/wire/hello.h"

/* A link in front of another, for one flow. Amounts are payload, and a charge for each packet. */
struct stp_pacer {
	struct stp_link link;
	struct stp_link *inner;
	struct stp_engine *engine;
	struct stp_list node;
	struct stp_address address; /* these three are from the latest packet */
	u32 source_qpn;
	u32 dest_qpn;
	u32 cookie;
	u32 spent;
	u32 limit;
	u32 spent_at_query;
	u64 queried_at;
	u64 unanswered_since; /* or STP_NEVER */
};

/*
 * For stp_host_get_route(): makes a route across a network wait for its receiver, if it is of a
 * kind that should. `pacer` starts zeroed, and serves the routes that share one queue at the peer.
 */
void stp_pacer_apply(struct stp_pacer *pacer, struct stp_engine *engine, enum stp_qp_type type,
		     u32 qpn, struct stp_route *route);

/* Before its memory is freed. No route may be left. */
void stp_pacer_retire(struct stp_pacer *pacer);

/*
 * Takes a Hello if it is a query or an answer. `back` leads to its sender, and `room_left` is how
 * much more the host's queue can hold.
 */
bool stp_pacing_receive(struct stp_engine *engine, const struct stp_address *back,
			const u8 mad[STP_MAD_SIZE], u32 room_left);

#endif

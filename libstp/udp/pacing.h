/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Flow control for UC and UD, which on a card is the lossless fabric's job. A sender asks the
 * receiving host, in a Hello to its QP1, how much more its socket can hold, and waits rather than
 * send beyond that. A peer that does not answer, being foreign or stopped, is not waited for long.
 *
 * In both query and answer `cookie` names the flow, and `echo` is what it had spent when it asked.
 * The answer's `credit` is how much more it may spend.
 */
#ifndef STP_UDP_PACING_H
#define STP_UDP_PACING_H

#include "libstp/core/hello.h"

struct stp_sender;

/* A link in front of a flow's socket. Amounts are payload, and a charge for each packet. */
struct stp_pacer {
	struct stp_link link;
	struct stp_origin ends; /* these three are from the latest packet */
	u32 source_qpn;
	u32 dest_qpn;
	u32 cookie;
	u32 spent;
	u32 limit;
	u32 spent_at_query;
	u64 queried_at;
	u64 unanswered_since; /* or STP_NEVER */
};

/* Makes a route from stp_sender_get_route() wait for its receiver. */
void stp_pacing_apply(struct stp_route *route);

/* `origin` is the query's, and `ifindex` the interface that has its destination. */
void stp_pacing_answer(struct stp_sender *sender, const struct stp_origin *origin, u32 ifindex,
		       const struct stp_hello *query, u32 credit);

void stp_pacing_take_answer(struct stp_sender *sender, const struct stp_origin *origin,
			    const struct stp_hello *answer);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A queue pair: its state, and its place in the engine's schedule. */
#ifndef STP_ENGINE_VERBS_QP_H
#define STP_ENGINE_VERBS_QP_H

#include "cq.h"
#include "engine.h"
#include "libstp/engine/abi/qp_summary.h"
#include "rq.h"
#include "sq.h"
#include "libstp/engine/abi/ack_record.h"
#include "qp_state.h"

struct stp_qp {
	struct stp_engine *engine;
	struct stp_qp *bucket_next;
	u32 qpn;
	u8 type;
	u8 mtu_shift;
	bool signal_all;
	bool shares_rq;
	bool lists_stale;
	bool is_plain;	  /* its lists are such that the fast path may stand in for them */
	bool established; /* a packet has arrived in RTR */
	bool lost_completion;
	u8 taps; /* a bit for each of the engine's */
	struct stp_pd *pd;
	struct stp_cq *send_cq;
	struct stp_cq *recv_cq;
	struct stp_rq *rq;
	struct stp_qp_counters *counters;
	struct stp_ack_record *ack_record;
	struct stp_counters *tally;
	u64 owner;
	u64 tag;

	struct stp_list ready_node;
	struct stp_list blocked_node;
	struct stp_engine_timer timer; /* no later than the earliest of the QP's deadlines */

	struct stp_sq sq;
	struct stp_requester requester;
	struct stp_responder responder;

	/* The extensions' own. */
	struct stp_send_sink *sink;
	struct stp_opening *opening;
	struct stp_longs *longs; /* from the first long transfer on */
	struct stp_injector *injector;

	/* For UD, the route, address and dest_qpn are those of the latest send. */
	struct stp_qp_attr attr;
	struct stp_route route;
	struct stp_stage_ids receive_list;
	struct stp_stage_ids transmit_list;
	bool flush_is_explained, drop_is_explained;
	struct stp_qp_summary *summary;
	struct stp_user *user;
	u32 ordinal; /* among its user's */
	u32 epoch;   /* grows at each reset, and whenever packets are admitted */
	u32 num_windows;
	u32 num_groups;
	struct stp_sge receive_sge[]; /* of responder.receive */
};

static inline struct stp_qp *stp_engine_find_qp(const struct stp_engine *engine, u32 qpn)
{
	struct stp_qp *qp = engine->qps[qpn % STP_QP_BUCKETS];

	while (qp && unlikely(qp->qpn != qpn))
		qp = qp->bucket_next;
	return qp;
}

/* The doorbell: the next stp_engine_transmit() runs this QP. */
static inline void stp_qp_schedule(struct stp_qp *qp)
{
	if (!stp_list_linked(&qp->ready_node))
		stp_list_append(&qp->engine->ready_qps, &qp->ready_node);
}

/* The rest is for the engine's own use. */

/* It waits for its turn on its link, or no longer does. */
void stp_qp_block(struct stp_qp *qp);
void stp_qp_unblock(struct stp_qp *qp);

void stp_qp_set_state(struct stp_qp *qp, enum stp_qp_state state);

/* Replaces the route, giving back the old one. NULL leaves it with none. */
void stp_qp_set_route(struct stp_qp *qp, const struct stp_route *route);

/* Fills in what identifies the QP. */
void stp_qp_complete(struct stp_qp *qp, struct stp_cq *cq, struct stp_cqe *cqe, bool solicited);

static inline void stp_qp_wake_at(struct stp_qp *qp, u64 deadline)
{
	stp_engine_wake_at(qp->engine, &qp->timer, deadline);
}

/* For timer handlers: whether `deadline` has come. If it has not, the QP will wake for it. */
static inline bool stp_qp_is_due(struct stp_qp *qp, u64 deadline)
{
	if (deadline <= qp->engine->now)
		return true;
	stp_qp_wake_at(qp, deadline);
	return false;
}

static inline bool stp_qp_is_from_peer(const struct stp_qp *qp, const struct stp_origin *origin)
{
	const struct stp_origin *ours = &qp->route.ends;

	if (origin->peer != ours->peer)
		return false;
	return origin->peer || (stp_gid_equal(&origin->source, &ours->destination) &&
				stp_gid_equal(&origin->destination, &ours->source));
}

/* The message that ends with `psn` has landed. Call it before the message completes. */
static inline void stp_qp_record_ack(const struct stp_qp *qp, u32 psn, u32 msn)
{
	if (likely(!qp->lost_completion))
		stp_ack_record_set(qp->ack_record, psn, msn);
}

/* Then all its traffic must pass its stage lists. */
static inline bool stp_qp_is_inspected(const struct stp_qp *qp)
{
	return qp->taps || qp->injector;
}

static inline void stp_qp_count_sent(const struct stp_qp *qp, u32 packets, u64 bytes)
{
	stp_write_once(&qp->counters->tx_bytes, qp->counters->tx_bytes + bytes);
	stp_write_once(&qp->counters->tx_packets, qp->counters->tx_packets + packets);
}

static inline void stp_qp_count_received(const struct stp_qp *qp, u32 packets, u64 bytes)
{
	stp_write_once(&qp->counters->rx_bytes, qp->counters->rx_bytes + bytes);
	stp_write_once(&qp->counters->rx_packets, qp->counters->rx_packets + packets);
}

static inline u32 stp_qp_mtu(const struct stp_qp *qp)
{
	return 1U << qp->mtu_shift;
}

static inline u32 stp_qp_max_payload(const struct stp_qp *qp)
{
	return stp_max(qp->route.link->max_payload, stp_qp_mtu(qp));
}

/* The PSNs that `length` bytes take. */
static inline u32 stp_qp_psn_count(const struct stp_qp *qp, u32 length)
{
	return length ? ((length - 1) >> qp->mtu_shift) + 1 : 1;
}

/* Rather than as plain RoCEv2. */
static inline bool stp_qp_came_losslessly(const struct stp_qp *qp, const struct stp_packet *packet)
{
	return packet->origin->link || stp_link_is_local(qp->route.link);
}

/* If the ends differ in their path MTU, they count the PSNs of a longer packet differently. */
static inline bool stp_qp_counts_alike(const struct stp_qp *qp, const struct stp_packet *packet)
{
	u32 theirs = packet->origin->path_mtu;

	return likely(theirs == qp->attr.path_mtu) || !theirs ||
	       packet->length <= stp_min(stp_qp_mtu(qp), 128U << theirs);
}

/* Whether a payload has a size that its place in a message allows. */
static inline bool stp_qp_payload_fits(const struct stp_qp *qp, const struct stp_packet *packet,
				       bool last)
{
	if ((packet->length > stp_qp_mtu(qp) && !stp_qp_came_losslessly(qp, packet)) ||
	    !stp_qp_counts_alike(qp, packet))
		return false;
	return last || (packet->length && !(packet->length & (stp_qp_mtu(qp) - 1)));
}

/* At least 67 ms. A peer that is software may not have been given a processor for that long. */
static inline u64 stp_qp_ack_timeout(const struct stp_qp *qp)
{
	return 4096ULL << stp_max(qp->attr.timeout, 14);
}

/* How long the QP's timeouts and retries let a peer be silent. */
static inline u64 stp_qp_total_timeout(const struct stp_qp *qp)
{
	return stp_qp_ack_timeout(qp) * (qp->attr.retry_count + 1);
}

static inline bool stp_qp_is_receiving(const struct stp_qp *qp)
{
	return qp->attr.state >= STP_QP_RTR && qp->attr.state != STP_QP_ERR;
}

static inline bool stp_qp_is_sending(const struct stp_qp *qp)
{
	return qp->attr.state == STP_QP_RTS || qp->attr.state == STP_QP_SQD;
}

static inline u8 stp_qp_transport(const struct stp_qp *qp)
{
	if (qp->type == STP_QP_RC)
		return STP_WIRE_RC;
	return qp->type == STP_QP_UC ? STP_WIRE_UC : STP_WIRE_UD;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A queue pair: its life, its state, and its place in the engine's schedule. */
#ifndef STP_ENGINE_VERBS_QP_H
#define STP_ENGINE_VERBS_QP_H

#include "cq.h"
#include "engine.h"
#include "libstp/engine/explain/explain.h"
#include "libstp/engine/abi/qp_summary.h"
#include "rq.h"
#include "sq.h"
#include "libstp/engine/abi/ack_record.h"
#include "libstp/engine/transport/requester.h"
#include "libstp/engine/transport/responder.h"

struct stp_qp_init {
	struct stp_pd *pd;
	struct stp_cq *send_cq;
	struct stp_cq *recv_cq;
	struct stp_rq *srq;
	struct stp_qp_counters *counters;  /* NULL if nobody will read them */
	struct stp_counters *tally;	   /* where its work is counted, if not with the engine's */
	struct stp_qp_summary *summary;	   /* NULL if nobody will read it */
	struct stp_ack_record *ack_record; /* NULL if nobody will read it */
	struct stp_user *user;		   /* NULL for the host's own */
	struct stp_qp_caps caps;
	u64 owner;
	u64 tag; /* for its completions */
	u32 qpn; /* the host's choice */
	u32 type;
	bool signal_all;
};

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
	struct stp_timer timer; /* no later than the earliest of the QP's deadlines */

	struct stp_sq sq;
	struct stp_requester requester;
	struct stp_responder responder;
	struct stp_scheduled *scheduled; /* only RC QPs across a network have it */
	struct stp_placement *placement; /* NULL unless SENDs are read as units */
	struct stp_opening *opening;
	struct stp_longs *longs; /* from the first long transfer on */
	struct stp_injector *injector;

	/* For UD, the route, address and dest_qpn are those of the latest send. */
	struct stp_qp_attr attr;
	struct stp_route route;
	struct stp_stage_list receive_list;
	struct stp_stage_list transmit_list;
	struct stp_qp_summary *summary;
	struct stp_user *user;
	u32 ordinal; /* among its user's */
	u32 num_windows;
	u32 num_groups;
	bool flush_is_explained, drop_is_explained;
	struct stp_sge receive_sge[]; /* of responder.receive */
};

int stp_qp_create(const struct stp_qp_init *init, struct stp_qp **qp);
int stp_qp_destroy(struct stp_qp *qp);
int stp_qp_modify(struct stp_qp *qp, const struct stp_qp_attr *attr, u32 mask);

/* Why stp_qp_modify() refuses these attributes. Says nothing if only their address could be wrong.
 */
void stp_qp_say_flaw(struct stp_sentence *sentence, enum stp_qp_type type,
		     const struct stp_qp_attr *now, const struct stp_qp_attr *attr, u32 mask);

void stp_qp_query(const struct stp_qp *qp, struct stp_qp_attr *attr);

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

/* The rest is for the core's own use. */

/* Runs the transmit list once, and queues the QP if it has more to send. */
void stp_qp_transmit(struct stp_qp *qp);
void stp_qp_unblock(struct stp_qp *qp);

void stp_qp_set_state(struct stp_qp *qp, enum stp_qp_state state);

/* Enters the error state and flushes. A stage that calls this must return at once. */
void stp_qp_fail(struct stp_qp *qp);

/* Ends the oldest send request with `status`, then fails the QP or, if unreliable, its sending. */
void stp_qp_fail_send(struct stp_qp *qp, enum stp_status status);

/* Forgets all work and the peer. */
void stp_qp_reset(struct stp_qp *qp);

/* Replaces the route, giving back the old one. NULL leaves it with none. */
void stp_qp_set_route(struct stp_qp *qp, const struct stp_route *route);

/* Fills in what identifies the QP. */
void stp_qp_complete(struct stp_qp *qp, struct stp_cq *cq, struct stp_cqe *cqe, bool solicited);

static inline void stp_qp_wake_at(struct stp_qp *qp, u64 deadline)
{
	if (deadline < qp->timer.deadline)
		stp_timer_advance(&qp->engine->timers, &qp->timer, deadline);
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

/* Whether a payload has a size that its place in a message allows. */
static inline bool stp_qp_payload_fits(const struct stp_qp *qp, u32 length, bool last)
{
	if (length > stp_qp_mtu(qp) && !stp_link_is_local(qp->route.link))
		return false;
	return last || (length && !(length & (stp_qp_mtu(qp) - 1)));
}

static inline u8 stp_qp_transport(const struct stp_qp *qp)
{
	if (qp->type == STP_QP_RC)
		return STP_WIRE_RC;
	return qp->type == STP_QP_UC ? STP_WIRE_UC : STP_WIRE_UD;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Scheduled transfer, as the rest of the core and the hosts see it. discovery.c agrees on it with
 * the peer; scheduled.c joins its streams to the requester and the responder.
 */
#ifndef STP_ENGINE_SCHEDULED_SCHEDULED_H
#define STP_ENGINE_SCHEDULED_SCHEDULED_H

#include "inflow.h"
#include "libstp/engine/verbs/qp.h"

struct stp_scheduled {
	struct stp_terms terms;
	bool agreed;
	bool waited; /* a long message has already been held for the agreement */
	u8 hellos;
	u8 turn; /* the stream that sends first in the next batch */
	u64 incarnation;
	u64 peer_incarnation;
	u64 hello_at;
	u64 hold_until;
	struct stp_inflow in[STP_NUM_STREAMS];
	struct stp_outflow out[STP_NUM_STREAMS];
};

extern const struct stp_stage stp_scheduled_stage;
extern const struct stp_stage stp_grant_stage;
extern const struct stp_stage stp_data_stage;

/* For hosts: a MAD has arrived on QP1 that stp_hello_destination() gave to this engine. */
void stp_engine_receive_hello(struct stp_engine *engine, const struct stp_origin *origin,
			      const u8 mad[STP_MAD_SIZE]);

/* For hosts: whether any Data is due, so that looking ahead for it is worth a try. */
static inline bool stp_engine_expects_data(const struct stp_engine *engine)
{
	return engine->grants.active;
}

/*
 * For hosts that can look at a packet's headers before they receive it. If `packet` is Data that
 * extends its stream, fills at most STP_MAX_SGE `spans` with up to `length` bytes of granted,
 * unfilled memory from its offset on, and returns their number. Anything may be written there.
 * The packets that turn out to belong there must be the next that the engine is given.
 */
u32 stp_engine_predict(struct stp_engine *engine, const struct stp_packet *packet, u32 length,
		       struct stp_span *spans);

int stp_scheduled_create(struct stp_qp *qp);
void stp_scheduled_start(struct stp_qp *qp);
void stp_scheduled_destroy(struct stp_qp *qp);

/* Flushes the receives that transfers have claimed, then destroys. */
void stp_scheduled_flush(struct stp_qp *qp);

void stp_scheduled_expire(struct stp_qp *qp);

/* The peer has shown that it knows our cookie. */
void stp_scheduled_agree(struct stp_qp *qp);

/* Calls the peer again, if it has not agreed and the Hellos have ended. */
void stp_scheduled_insist(struct stp_qp *qp);

/* Whether a long message should wait a moment, as the peer may be about to agree. */
bool stp_scheduled_worth_waiting(struct stp_qp *qp);

/* A request's life: it joins a stream, is asked for (perhaps again), and completes. */
bool stp_scheduled_begin(struct stp_qp *qp, struct stp_work *work);
bool stp_scheduled_request(struct stp_qp *qp, const struct stp_work *work);
void stp_scheduled_end(struct stp_qp *qp, const struct stp_work *work);

/* The peer's READs have all ended, though its last report may be lost or late. */
void stp_scheduled_forget_reads(struct stp_qp *qp);

/* The memory behind a Data packet was not there. */
void stp_scheduled_fault(struct stp_qp *qp, const struct stp_packet *packet);

static inline bool stp_scheduled_agreed(const struct stp_qp *qp)
{
	return qp->scheduled->agreed;
}

static inline bool stp_scheduled_has_unsent(const struct stp_qp *qp)
{
	const struct stp_outflow *out = &qp->scheduled->out[STP_STREAM_REQUEST];

	return out->unsent < out->transfers.end;
}

/* A SEND or WRITE from the peer is unfinished. */
static inline bool stp_scheduled_is_receiving(const struct stp_qp *qp)
{
	return qp->scheduled->in[STP_STREAM_REQUEST].transfers.count;
}

/* Any request from the peer is. */
static inline bool stp_scheduled_is_responding(const struct stp_qp *qp)
{
	return stp_scheduled_is_receiving(qp) ||
	       qp->scheduled->out[STP_STREAM_RESPONSE].transfers.count;
}

/* A requester sends nothing new but another scheduled READ until its scheduled READs have ended. */
static inline bool stp_scheduled_ends_reads(const struct stp_qp *qp,
					    const struct stp_packet *request)
{
	return qp->scheduled->out[STP_STREAM_RESPONSE].transfers.count &&
	       !(request->traits & STP_HAS_RTS && request->stream == STP_STREAM_RESPONSE);
}

static inline bool stp_scheduled_owes_state(const struct stp_qp *qp)
{
	return qp->scheduled->in[STP_STREAM_REQUEST].state_owed;
}

/* The first PSN that an ACK may not cover. */
static inline u32 stp_scheduled_unfinished_psn(const struct stp_qp *qp)
{
	const struct stp_transfer *oldest =
		stp_transfers_oldest(&qp->scheduled->in[STP_STREAM_REQUEST].transfers);

	return oldest ? oldest->psn : qp->responder.expected_psn;
}

#endif

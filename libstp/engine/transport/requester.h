/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The sending half of a QP: requester.c sends requests, completer.c takes what answers them. */
#ifndef STP_ENGINE_TRANSPORT_REQUESTER_H
#define STP_ENGINE_TRANSPORT_REQUESTER_H

#include "tail_probe.h"
#include "libstp/engine/verbs/sq.h"

/* PSNs, in order: oldest <= next <= sent <= end. */
struct stp_requester {
	u32 oldest_psn; /* the first that is not acknowledged */
	u32 next_psn;	/* the next to send, perhaps again */
	u32 sent_psn;	/* past the last ever sent */
	u32 end_psn;	/* past the last given to a request */

	u32 window; /* in PSNs */
	u32 slow_start_end;
	u32 max_window;
	u32 window_credit;
	u32 unrequested; /* PSNs since a packet last asked for an ACK */

	u32 reads; /* outstanding requests that need a response */
	u32 bulk_reads;
	u8 retries;
	u8 rnr_retries;
	bool rewound; /* and nothing has been acknowledged since */
	bool rnr_waiting;
	u64 rnr_delay; /* of a wait whose end is not yet fixed */
	u64 deadline;  /* for an acknowledgement, or the end of an RNR wait */
	struct stp_tail_probe early;
};

void stp_requester_reset(struct stp_qp *qp);
void stp_requester_start(struct stp_qp *qp);

/* With nothing outstanding, makes `psn` the next request's. */
void stp_requester_skip_to(struct stp_qp *qp, u32 psn);

/* The request to work on, or NULL if there is none, it has failed, or the queue is draining. */
struct stp_work *stp_requester_next(struct stp_qp *qp);

/* Gives the next request its PSNs or, if it is local, performs it. False if it cannot yet, or ever.
 */
bool stp_requester_begin(struct stp_qp *qp, struct stp_work *work);

/* Adds the next packet of a SEND or WRITE. Returns NULL for want of room or after a failure. */
struct stp_packet *stp_requester_add_payload(struct stp_qp *qp, struct stp_work *work);

static inline bool stp_requester_has_sent(const struct stp_requester *requester,
					  const struct stp_work *work)
{
	return requester->next_psn == work->psn + work->psn_count;
}

/* The memory of the request with `psn` was not there. */
void stp_requester_fault(struct stp_qp *qp, u32 psn);

/* Completes the requests that have ended. May fail the QP. */
void stp_requester_retire(struct stp_qp *qp);

/*
 * The peer has taken every request before `psn`. Returns false if one of them still lacks its
 * response. May fail the QP.
 */
bool stp_requester_acknowledge(struct stp_qp *qp, u32 psn);

/* For hosts: acts on an ACK that the peer has recorded and not sent. May fail the QP. */
void stp_requester_take_recorded_ack(struct stp_qp *qp, u32 psn);

/* The same as stp_requester_acknowledge(), where the request just before `psn` has had its
 * response. */
void stp_requester_advance(struct stp_qp *qp, u32 psn);

/* The peer is alive and at work on the oldest request. */
void stp_requester_heard(struct stp_qp *qp);

/* How long the QP's timeouts and retries let a peer be silent. */
u64 stp_requester_total_timeout(const struct stp_qp *qp);

void stp_requester_expire(struct stp_qp *qp);

#endif

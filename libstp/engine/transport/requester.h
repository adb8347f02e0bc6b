/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The sending half of a QP: requester.c sends requests, completer.c takes what answers them. */
#ifndef STP_ENGINE_TRANSPORT_REQUESTER_H
#define STP_ENGINE_TRANSPORT_REQUESTER_H

#include "tail_probe.h"
#include "libstp/engine/verbs/qp.h"

void stp_requester_reset(struct stp_qp *qp);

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

/* Finds the place of a READ response, if it is the one that is awaited. */
bool stp_requester_locate(struct stp_qp *qp, const struct stp_packet *packet,
			  struct stp_target *target);

/* For hosts: acts on an ACK that the peer has recorded and not sent. May fail the QP. */
void stp_requester_take_recorded_ack(struct stp_qp *qp, u32 psn);

/* The same as stp_requester_acknowledge(), where the request just before `psn` has had its
 * response. */
void stp_requester_advance(struct stp_qp *qp, u32 psn);

/* The peer is alive and at work on the oldest request. */
void stp_requester_heard(struct stp_qp *qp);

/* Brings its part of its link's bound up to date. */
void stp_requester_charge(struct stp_qp *qp);

/* For its timer: gives that part up if nothing has been acknowledged for a while. */
void stp_requester_lapse(struct stp_qp *qp);

/* What each PSN is charged. */
static inline u32 stp_requester_packet_cost(const struct stp_qp *qp)
{
	return stp_max(stp_qp_mtu(qp), 1024);
}

void stp_requester_expire(struct stp_qp *qp);
void stp_unreliable_expire(struct stp_qp *qp);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The receiving half of a QP. */
#ifndef STP_ENGINE_TRANSPORT_RESPONDER_H
#define STP_ENGINE_TRANSPORT_RESPONDER_H

#include "libstp/engine/verbs/rq.h"

/* What became of a request. */
enum stp_verdict {
	STP_ACCEPTED,
	STP_NOT_READY, /* no receive is posted */
	STP_TRY_AGAIN, /* as if the packet had been lost */
	STP_INVALID,
	STP_FORBIDDEN, /* by a key or its range */
	STP_TOO_LONG,  /* for the receive */
	STP_BAD_RECEIVE,
	STP_PENDING, /* a FLUSH that waits for the host */
	STP_NOT_DURABLE,
};

struct stp_ack_delay {
	u64 asked_at; /* when the latest message came, or zero if it has been answered */
	u32 psn;      /* just past that message */
	u32 started;  /* the send queue's, as last seen */
	u32 answer_time;
	s32 credit;
	bool is_holding;
};

struct stp_responder {
	u32 expected_psn;
	u32 msn;

	/* The message in progress. */
	u32 kind; /* STP_IS_SEND, STP_IS_WRITE or zero */
	u32 offset;
	struct stp_sge target;
	struct stp_receive receive;
	bool has_receive;

	bool ack_owed;
	bool resend_owed; /* a sequence NAK, which waits until all earlier requests are finished */
	bool nak_sent;	  /* for expected_psn, so later packets are dropped in silence */
	bool rnr_sent;
	bool has_lent; /* a reply has gone by reference, and failing would revoke it */
	bool faulted;  /* the reply with nak_psn has lost its memory */
	u8 nak;	       /* the syndrome of another NAK that is owed, or zero */
	u32 nak_psn;
	u64 sync_ticket; /* if the expected request is a FLUSH that waits for the host */
	struct stp_ack_delay ack_delay;
	struct stp_replies *replies; /* from the first READ or atomic on */
};

void stp_responder_reset(struct stp_qp *qp);

/* RC: whether a request is the one expected. If not, it has been dealt with. */
bool stp_responder_in_sequence(struct stp_qp *qp, const struct stp_packet *packet);

/* RC: acts on the verdict for the expected request. May fail the QP. */
void stp_responder_conclude(struct stp_qp *qp, enum stp_verdict verdict, u32 psn_count,
			    const struct stp_packet *request);

/* RC: a later request has shown that the expected one is missing. */
void stp_responder_note_gap(struct stp_qp *qp);

/* Fails the QP over the request with `psn`, telling a reliable peer why. */
void stp_responder_fail(struct stp_qp *qp, u8 syndrome, u32 psn);

/*
 * The same, telling the program too: through the claimed receive, or else by an event.
 * `request` is for stp_explain_refusal().
 */
void stp_responder_refuse(struct stp_qp *qp, enum stp_verdict verdict, u32 psn,
			  const struct stp_packet *request);

/* The memory behind the reply with `psn` is gone. The retire stage will refuse it. */
void stp_responder_fault(struct stp_qp *qp, u32 psn);

void stp_ack_delay_expire(struct stp_qp *qp);

/* Adds to the batch whatever acknowledgement is owed, however much is unfinished. */
void stp_responder_add_last_ack(struct stp_qp *qp);

#endif

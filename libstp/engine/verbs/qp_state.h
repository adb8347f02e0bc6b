/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the two halves of a QP remember. The code that changes it is in transport/. */
#ifndef STP_ENGINE_VERBS_QP_STATE_H
#define STP_ENGINE_VERBS_QP_STATE_H

#include "rq.h"

/* On a lossless link only this bounds the PSNs that are outstanding. */
#define STP_LOSSLESS_WINDOW (STP_PSN_HALF / 2)

struct stp_tail_probe {
	u64 armed_until; /* zero while no loss is recent */
	u64 deadline;
	u64 rtt;      /* zero before the first sample */
	u64 timed_at; /* when `timed_psn` was sent, or zero */
	u32 timed_psn;
	u8 backoff;
};

/* A wait for an answer that is overdue: see transport/liveness.h. */
struct stp_overdue {
	u32 ping; /* the serial of the one that is unanswered, or zero */
	u16 pongs;
	u16 looks;
};

/* PSNs, in order: oldest <= next <= sent <= end. */
struct stp_requester {
	u32 oldest_psn; /* the first that is not acknowledged */
	u32 next_psn;	/* the next to send, perhaps again */
	u32 sent_psn;	/* past the last ever sent */
	u32 end_psn;	/* past the last given to a request */

	u32 charged;	 /* its part of its link's bound */
	u32 charged_psn; /* `oldest_psn` as it was then */
	u32 lapsed;	 /* PSNs that are too long unanswered to be charged for */
	u32 unrequested; /* PSNs since a packet last asked for an ACK */

	u32 reads; /* outstanding requests that need a response */
	u32 bulk_reads;
	u8 retries;
	u8 rnr_retries;
	bool rewound;	     /* and nothing has been acknowledged since */
	bool has_sent_early; /* a datagram of its may still lie in an early link */
	bool rnr_waiting;
	u64 lapses_at;	/* when its charge on the bound does */
	u64 rnr_delay;	/* of a wait whose end is not yet fixed */
	u64 deadline;	/* for an acknowledgement, or the end of an RNR wait */
	u64 overdue_at; /* when the deadline first passed */
	struct stp_overdue overdue;
	struct stp_tail_probe probe;
};

/* What became of a request, and why. */
enum stp_verdict {
	STP_ACCEPTED,
	STP_NOT_READY, /* no receive is posted */
	STP_TRY_AGAIN, /* as if the packet had been lost */
	STP_MALFORMED, /* or out of place in its message. This and the next six are invalid requests
			*/
	STP_QP_LACKS_RIGHTS,
	STP_QP_TAKES_NO_READS,
	STP_MISALIGNED,
	STP_NOT_OF_MTU,
	STP_WRONG_LENGTH, /* a WRITE's packets do not add up to it */
	STP_WRONG_QKEY,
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
	s32 score;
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
	bool is_placing; /* the first packet of a WRITE to `target` has begun to land */

	bool ack_owed;
	bool ack_may_wait; /* no packet that it answers has asked for it */
	bool resend_owed;  /* a sequence NAK, which waits until all earlier requests are finished */
	bool nak_sent;	   /* for expected_psn, so later packets are dropped in silence */
	bool rnr_sent;
	bool has_lent; /* a reply has gone by reference, and failing would revoke it */
	bool faulted;  /* the reply with nak_psn has lost its memory */
	u8 nak;	       /* the syndrome of another NAK that is owed, or zero */
	u32 nak_psn;
	u64 sync_ticket; /* if the expected request is a FLUSH that waits for the host */
	struct stp_ack_delay ack_delay;
	struct stp_replies *replies; /* from the first READ or atomic on */
};

/* Where the payload of a packet belongs. */
struct stp_target {
	struct stp_qp *qp;
	struct stp_buffer buffer;
	u64 offset;
};

#endif

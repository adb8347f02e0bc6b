/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a responder owes for plain READs and atomics, and remembers in case they come again. */
#ifndef STP_ENGINE_TRANSPORT_REPLIES_H
#define STP_ENGINE_TRANSPORT_REPLIES_H

#include "libstp/engine/verbs/qp.h"

struct stp_reply_entry {
	struct stp_sge source; /* empty but for a READ */
	u64 original;
	u32 psn;
	u32 sent;
	u32 msn;
	bool has_original;
	bool repeated;
};

struct stp_replies {
	u32 first, count;
	u32 num_atomics;
	struct stp_reply_entry queue[STP_MAX_READS];
	struct {
		u64 original;
		u32 psn;
	} atomics[STP_MAX_READS];
};

/* Checks the expected request, performs it if it is an atomic, and queues its reply. */
enum stp_verdict stp_replies_accept(struct stp_qp *qp, const struct stp_packet *packet);

/* Queues the reply to the expected request, a FLUSH that has waited for the host. */
enum stp_verdict stp_replies_confirm(struct stp_qp *qp);

/* Whether a queued reply has yet to read memory under `key`. */
bool stp_replies_read_under(const struct stp_qp *qp, u32 key);

/* Answers a request that has come again, without performing it again. */
void stp_replies_repeat(struct stp_qp *qp, const struct stp_packet *packet, u32 psn);

/* Sends a batch of replies now, so that a short READ does not see a later request's bytes. */
void stp_replies_hurry(struct stp_qp *qp);

static inline bool stp_replies_pending(const struct stp_qp *qp)
{
	return qp->responder.replies && qp->responder.replies->count;
}

static inline void stp_replies_forget(struct stp_qp *qp)
{
	if (qp->responder.replies)
		qp->responder.replies->count = 0;
}

#endif

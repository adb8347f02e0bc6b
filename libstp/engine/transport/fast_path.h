/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * On a local link, an RC QP that is not inspected skips its stage lists for the commonest packets:
 * an ACK, or a whole SEND or WRITE that is in sequence and has one piece of memory at each end.
 *
 * The fast path never reports an error. When anything is unusual it returns false before it has
 * changed any state, and the lists then handle the same request or packet. So a new rule for SENDs
 * or WRITEs needs a condition here too.
 *
 * A link inlines these around its own format, so that no packet need ever be a struct in memory.
 * It takes a QP's requests in a run, within which nothing else may use the engine.
 */
#ifndef STP_ENGINE_TRANSPORT_FAST_PATH_H
#define STP_ENGINE_TRANSPORT_FAST_PATH_H

#include "libstp/engine/verbs/access.h"
#include "libstp/engine/verbs/completion.h"
#include "replies.h"
#include "requester.h"

struct stp_fast_run {
	struct stp_qp *qp;
	const struct stp_key *key; /* the latest that was found usable, or NULL */
	u32 packets;
	u32 bytes; /* of payload */
};

STP_INLINE bool stp_fast_is_open(const struct stp_qp *qp)
{
	return likely(qp->is_plain && !qp->lists_stale && !qp->lost_completion &&
		      !qp->responder.faulted && !qp->responder.nak && !stp_replies_pending(qp));
}

/* Within a run, `pd` and `access` must not change. */
STP_INLINE bool stp_fast_map(struct stp_fast_run *run, const struct stp_pd *pd, u32 access,
			     const struct stp_sge *sge, struct stp_span *span)
{
	if (!run->key || run->key->key != sge->key) {
		run->key = stp_key_for(run->qp, pd, access, sge->key);
		if (unlikely(run->key && stp_key_has_holes(run->key)))
			run->key = NULL;
	}
	return stp_key_map(run->key, sge, span);
}

/* The traits of such a request, in a form from which the compiler can tell what it lacks. */
STP_INLINE u32 stp_fast_traits(bool is_write, bool has_immediate)
{
	return STP_IS_REQUEST | STP_IS_FIRST | STP_IS_LAST | STP_HAS_PAYLOAD |
	       (is_write ? STP_IS_WRITE | STP_HAS_RETH : STP_IS_SEND) |
	       (has_immediate ? STP_HAS_IMMEDIATE : 0);
}

STP_INLINE u32 stp_fast_header_size(const struct stp_packet *packet)
{
	return STP_BTH_SIZE + (packet->traits & STP_HAS_RETH ? STP_RETH_SIZE : 0) +
	       (packet->traits & STP_HAS_IMMEDIATE ? STP_IMMEDIATE_SIZE : 0);
}

#endif

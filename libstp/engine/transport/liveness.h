/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Whether an answer that is overdue on a lossless link is only waiting its turn. The QP sends a
 * Ping behind its requests. The other end's Pong takes its turn behind every QP there that has
 * something to send. So once the Pong is here, the answer is not in any queue: it will not come.
 */
#ifndef STP_ENGINE_TRANSPORT_LIVENESS_H
#define STP_ENGINE_TRANSPORT_LIVENESS_H

#include "libstp/engine/verbs/qp.h"

/* `overdue` starts zeroed. After true, ask again a few milliseconds later. */
bool stp_liveness_should_wait(struct stp_qp *qp, struct stp_overdue *overdue);

static inline bool stp_liveness_is_known(const struct stp_link *link)
{
	return link->ops->is_silent;
}

void stp_liveness_receive(struct stp_engine *engine, struct stp_batch batch);

/* Puts the Pong among the link's blocked QPs. Every QP that was ready must have had its turn. */
void stp_liveness_queue_answer(struct stp_engine *engine, struct stp_link *link);

/* Its turn has come. Returns false if there is no room. */
bool stp_liveness_answer(struct stp_engine *engine, struct stp_link *link);

/*
 * Once a link is gone nothing can answer, so a QP fails after this long and spends no retry. That
 * leaves a program the shortest timeout in which to tidy up unawares, as it could on a card.
 */
#define STP_GONE_TIMEOUT (4096ULL << 14)

static inline bool stp_liveness_is_hopeless(const struct stp_qp *qp)
{
	return qp->route.link->is_gone && qp->attr.timeout;
}

/* For hosts, once they have set the link's `is_gone`. */
void stp_liveness_lose_link(struct stp_engine *engine, const struct stp_link *link);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the explanations of completions and of refusals have in common. */
#ifndef STP_ENGINE_EXPLAIN_CLAUSES_H
#define STP_ENGINE_EXPLAIN_CLAUSES_H

#include "explain.h"
#include "libstp/engine/verbs/qp.h"

/* Starts a sentence with the QP's number. Returns NULL if nobody would read it. */
struct stp_sentence *stp_sentence_begin(const struct stp_qp *qp);
void stp_sentence_end(const struct stp_qp *qp);

void stp_say_peer(struct stp_sentence *sentence, const struct stp_qp *qp);

/* Why the QP could not use a buffer. */
void stp_say_buffer_flaw(struct stp_sentence *sentence, const struct stp_qp *qp,
			 const struct stp_buffer *buffer);

void stp_say_bind_flaw(struct stp_sentence *sentence, const struct stp_qp *qp,
		       const struct stp_send_wqe *wqe);
void stp_say_invalidation_flaw(struct stp_sentence *sentence, const struct stp_qp *qp, u32 key);

#endif

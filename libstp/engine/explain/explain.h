/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Tells a QP's owner why its work failed. The cause is worked out afterwards from the QP's state,
 * so the data path carries nothing for it. All of these do nothing unless somebody is listening.
 */
#ifndef STP_ENGINE_EXPLAIN_EXPLAIN_H
#define STP_ENGINE_EXPLAIN_EXPLAIN_H

#include "libstp/engine/verbs/extension.h"
#include "libstp/engine/verbs/sentence.h"

/* It explains error completions, and CQs that overrun. */
extern const struct stp_extension stp_explain_extension;

/* With no `request`, it is one that had been accepted: a FLUSH or a READ. */
STP_COLD void stp_explain_refusal(const struct stp_qp *qp, enum stp_verdict verdict,
				  const struct stp_packet *request);

/* UC and UD. Only a QP's first is told. */
STP_COLD void stp_explain_drop(struct stp_qp *qp, enum stp_verdict verdict,
			       const struct stp_packet *request);

#endif

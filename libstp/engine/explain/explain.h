/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Tells a QP's owner why its work failed. The cause is worked out afterwards from the QP's state,
 * so the data path carries nothing for it. All of these do nothing unless somebody is listening.
 */
#ifndef STP_ENGINE_EXPLAIN_EXPLAIN_H
#define STP_ENGINE_EXPLAIN_EXPLAIN_H

#include "libstp/engine/transport/responder.h"
#include "sentence.h"

struct stp_cq;
struct stp_transfer;

/* For any completion with an error, before it is queued. */
STP_COLD void stp_explain_completion(struct stp_qp *qp, const struct stp_cqe *cqe);
STP_COLD void stp_explain_overrun(const struct stp_qp *qp, const struct stp_cq *cq);

/* With no `request`, it is one that had been accepted: a FLUSH, a reply or a long WRITE. */
STP_COLD void stp_explain_refusal(const struct stp_qp *qp, enum stp_verdict verdict,
				  const struct stp_packet *request);

/* A long SEND that had been accepted, and has faulted. */
STP_COLD void stp_explain_faulted_send(const struct stp_qp *qp,
				       const struct stp_transfer *transfer);

/* UC and UD. Only a QP's first is told. */
STP_COLD void stp_explain_drop(struct stp_qp *qp, enum stp_verdict verdict,
			       const struct stp_packet *request);

#endif

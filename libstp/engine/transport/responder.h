/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The receiving half of a QP. */
#ifndef STP_ENGINE_TRANSPORT_RESPONDER_H
#define STP_ENGINE_TRANSPORT_RESPONDER_H

#include "libstp/engine/verbs/qp.h"

void stp_responder_reset(struct stp_qp *qp);

/* RC: acts on the verdict for the expected request. May fail the QP. */
void stp_responder_conclude(struct stp_qp *qp, enum stp_verdict verdict, u32 psn_count,
			    const struct stp_packet *request);

/*
 * Fails the QP over the request with `psn`. It tells a reliable peer why, and the program through
 * the claimed receive, or else by an event. `request` is for stp_explain_refusal().
 */
void stp_responder_refuse(struct stp_qp *qp, enum stp_verdict verdict, u32 psn,
			  const struct stp_packet *request);

/* The memory behind the reply with `psn` is gone. The retire stage will refuse it. */
void stp_responder_fault(struct stp_qp *qp, u32 psn);

void stp_ack_delay_expire(struct stp_qp *qp);

/* Adds to the batch whatever acknowledgement is owed, however much is unfinished. */
void stp_responder_add_last_ack(struct stp_qp *qp);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Composing a QP's lists of stages, and running them. */
#ifndef STP_ENGINE_TRANSPORT_STAGE_LISTS_H
#define STP_ENGINE_TRANSPORT_STAGE_LISTS_H

#include "libstp/engine/verbs/qp.h"

/* Makes the lists, and the QP's summary, fit its state. Not for stages, which mark them stale. */
void stp_stages_compose(struct stp_qp *qp);

/* Each runs until its list ends or goes stale. What no stage has taken is dropped and counted. */
void stp_stages_receive(struct stp_qp *qp, struct stp_batch batch);
void stp_stages_transmit(struct stp_qp *qp);

/* Sends a batch that was built outside the transmit list, through the stages that end that list.
 * It has left on return. */
void stp_stages_emit(struct stp_qp *qp);

/* For packets that no QP takes. */
void stp_batch_drop(struct stp_engine *engine, struct stp_batch batch, enum stp_counter reason);

/* For receive stages: gives each packet to `handle`, stopping if the QP's lists go stale. */
void stp_batch_consume(struct stp_qp *qp, struct stp_batch *batch,
		       void (*handle)(struct stp_qp *qp, const struct stp_packet *packet));

#endif

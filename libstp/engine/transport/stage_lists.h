/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Stage lists. Each QP has a receive list and a transmit list of stages, and each stage runs once
 * for a batch of packets. A change of state edits the lists, so an absent stage costs nothing.
 */
#ifndef STP_ENGINE_TRANSPORT_STAGE_LISTS_H
#define STP_ENGINE_TRANSPORT_STAGE_LISTS_H

#include "libstp/engine/wire/packet.h"

#define STP_MAX_STAGES 14

struct stp_qp;

/* A received batch is all of one class, transport, partition and origin. */
struct stp_batch {
	struct stp_packet *packets;
	u32 count;
};

struct stp_stage {
	const char *name;
	/* Receive stages: the classes of batch that it sees. It removes the packets that it uses.
	 */
	u32 classes;
	void (*run)(struct stp_qp *qp, struct stp_batch *batch);
};

struct stp_stage_list {
	u32 count;
	u32 gates; /* so many at its start see a batch only once, even if the list changes under it
		    */
	const struct stp_stage *stages[STP_MAX_STAGES];
};

/* Makes the lists, and the QP's summary, fit its state. Not for stages, which mark them stale. */
void stp_stages_compose(struct stp_qp *qp);

/* Each runs until its list ends or goes stale. What no stage has taken is dropped and counted. */
void stp_stages_receive(struct stp_qp *qp, struct stp_batch batch);
void stp_stages_transmit(struct stp_qp *qp);

/* Sends a batch that was built outside the transmit list, through the stages that end that list. */
void stp_stages_emit(struct stp_qp *qp);

/* For receive stages: gives each packet to `handle`, stopping if the QP's lists go stale. */
void stp_batch_consume(struct stp_qp *qp, struct stp_batch *batch,
		       void (*handle)(struct stp_qp *qp, const struct stp_packet *packet));

#endif

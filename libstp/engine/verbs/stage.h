/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Each QP has a receive list and a transmit list of stages, and each stage runs once for a batch of
 * packets. A change of state edits the lists, so an absent stage costs nothing.
 */
#ifndef STP_ENGINE_VERBS_STAGE_H
#define STP_ENGINE_VERBS_STAGE_H

#include "libstp/engine/abi/qp_summary.h"
#include "libstp/engine/wire/packet.h"

struct stp_qp;

/* A received batch is all of one class, transport, partition and origin. */
struct stp_batch {
	struct stp_packet *packets;
	u32 count;
};

struct stp_stage {
	enum stp_stage_id id;
	u32 classes; /* of the batches that a receive stage sees. It removes the packets it uses */
	void (*run)(struct stp_qp *qp, struct stp_batch *batch);
};

/* While it is being composed. A QP keeps only the ids. */
struct stp_stage_list {
	u32 count;
	const struct stp_stage *stages[STP_MAX_STAGES];
};

static inline void stp_stage_add(struct stp_stage_list *list, const struct stp_stage *stage,
				 bool is_wanted)
{
	if (is_wanted)
		list->stages[list->count++] = stage;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The engine's end of a completion queue. */
#ifndef STP_ENGINE_VERBS_CQ_H
#define STP_ENGINE_VERBS_CQ_H

#include "libstp/engine/abi/abi.h"

struct stp_engine;

enum stp_cq_arming {
	STP_CQ_UNARMED,
	STP_CQ_ARMED_SOLICITED,
	STP_CQ_ARMED,
};

struct stp_cq {
	struct stp_engine *engine;
	struct stp_ring ring;
	u64 owner;
	u32 users;
	u8 flags;
	u8 arming;
	bool overrun;
};

int stp_cq_create(struct stp_engine *engine, u32 entries, u32 flags, u64 owner, struct stp_cq **cq);
int stp_cq_destroy(struct stp_cq *cq);

/* The consumer must stand still. Waiting entries move to the start of a new ring. */
int stp_cq_resize(struct stp_cq *cq, u32 entries);

/* In the kernel this needs no runner, but calls for one CQ must not overlap. */
void stp_cq_arm(struct stp_cq *cq, bool solicited_only);

/* Returns false if the queue has overrun, which is for good. */
bool stp_cq_push(struct stp_cq *cq, const struct stp_cqe *cqe, bool solicited);

/*
 * The stamp is left for stp_ring_publish(). Field by field, since a wider load of what has just
 * been stored would wait for every store before it.
 */
STP_INLINE void stp_cqe_fill(struct stp_cqe *slot, const struct stp_cqe *cqe)
{
	slot->status = cqe->status;
	slot->opcode = cqe->opcode;
	slot->flags = cqe->flags;
	slot->ip_version = cqe->ip_version;
	slot->wr_id = cqe->wr_id;
	slot->tag = cqe->tag;
	slot->timestamp = cqe->timestamp;
	slot->length = cqe->length;
	slot->immediate = cqe->immediate;
	slot->qpn = cqe->qpn;
	slot->source_qpn = cqe->source_qpn;
	slot->sq_position = cqe->sq_position;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The batch of packets that a QP's transmit list builds, within the room of its link. */
#ifndef STP_ENGINE_VERBS_TX_H
#define STP_ENGINE_VERBS_TX_H

#include "buffer.h"
#include "stage.h"
#include "link.h"

/* As many as one offloaded send takes. */
#define STP_BURST_PACKETS 64
#define STP_BURST_BYTES	  65507

/* A batch has room for a few packets with no payload beyond a whole burst. */
#define STP_TX_PACKETS (STP_BURST_PACKETS + 8)

struct stp_tx {
	struct stp_batch batch;
	struct stp_room room;
	u32 num_spans;
	bool has_room; /* the link has been asked */
	bool is_full;  /* the batch could take no more packets, however short */
	bool more;     /* the QP should run again */
	bool blocked;  /* the QP should run again when its link has room */
	struct stp_packet packets[STP_TX_PACKETS];
	struct stp_span spans[STP_TX_PACKETS + STP_MAX_SGE];
};

/* The next piece of a message. */
struct stp_piece {
	u32 length;
	u8 form;
};

static inline void stp_tx_begin(struct stp_tx *tx)
{
	tx->batch = (struct stp_batch){ tx->packets, 0 };
	tx->num_spans = 0;
	tx->has_room = false;
	tx->is_full = false;
	tx->more = false;
	tx->blocked = false;
}

/* The QP has to wait for its link. That may be stale news, unless the batch is empty. */
static inline void stp_tx_wait(struct stp_tx *tx)
{
	*(tx->batch.count ? &tx->more : &tx->blocked) = true;
}

/* How much the QP's next packet carries, and how, of what remains of a message of `length` bytes.
 */
struct stp_piece stp_tx_piece(const struct stp_qp *qp, u64 length, u32 remaining);

/*
 * Appends a packet for the QP's peer, with no flag set and room for `piece`. Returns NULL if there
 * is no room, having arranged for the QP to run again.
 */
struct stp_packet *stp_tx_add(struct stp_qp *qp, u8 opcode, u32 psn, struct stp_piece piece);

static inline struct stp_packet *stp_tx_add_bare(struct stp_qp *qp, u8 opcode, u32 psn)
{
	return stp_tx_add(qp, opcode, psn, (struct stp_piece){});
}

/* Gives the packet just added its payload. If a key forbids that, takes the packet back. */
bool stp_tx_attach(struct stp_qp *qp, struct stp_packet *packet, const struct stp_buffer *buffer,
		   u64 offset);

#endif

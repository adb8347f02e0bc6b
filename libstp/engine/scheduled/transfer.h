/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One long message: a stretch of a stream, and the memory behind it. */
#ifndef STP_ENGINE_SCHEDULED_TRANSFER_H
#define STP_ENGINE_SCHEDULED_TRANSFER_H

#include "libstp/engine/verbs/host.h"
#include "libstp/engine/verbs/sq.h"
#include "libstp/engine/transport/message.h"

/* The most that a stream holds, and so the most requests that a QP has in flight on a network. */
#define STP_MAX_TRANSFERS 1024

struct stp_transfer {
	struct stp_list node;
	u64 start, end;
	struct stp_buffer buffer;
	u32 psn;
	bool faulted;	       /* its memory is gone */
	struct stp_work *work; /* at the requester */

	/* At the responder of a SEND or WRITE. */
	struct stp_arrival arrival;
	bool has_receive;
	bool directed;	 /* it is read as units: see placement/placement.h */
	bool overflowed; /* the fault is that their headers do not fit the receive */
	u64 wr_id;

	u8 tail[STP_TAIL_SIZE]; /* held back by a receiver until all earlier bytes have landed */
	struct stp_sge sge[];
};

/* Copies the buffer's list. Free it with stp_host_free(). */
static inline struct stp_transfer *stp_transfer_create(const struct stp_buffer *buffer, u32 psn)
{
	size_t list_size = buffer->count * sizeof(struct stp_sge);
	struct stp_transfer *transfer = stp_host_alloc(sizeof(*transfer) + list_size);

	if (!transfer)
		return NULL;
	stp_memcpy(transfer->sge, buffer->sge, list_size);
	transfer->buffer = *buffer;
	transfer->buffer.sge = transfer->sge;
	transfer->psn = psn;
	return transfer;
}

/* The transfers of a stream, oldest first, end to end. */
struct stp_transfers {
	struct stp_list list;
	struct stp_transfer *recent; /* where a search starts; may be NULL */
	u64 end;
	u32 count;
};

static inline struct stp_transfer *stp_transfers_oldest(const struct stp_transfers *transfers)
{
	return stp_list_first(&transfers->list, struct stp_transfer, node);
}

static inline struct stp_transfer *stp_transfers_after(const struct stp_transfers *transfers,
						       const struct stp_transfer *transfer)
{
	struct stp_list *next = transfer->node.next;

	return next == &transfers->list ? NULL : stp_container_of(next, struct stp_transfer, node);
}

static inline void stp_transfers_append(struct stp_transfers *transfers,
					struct stp_transfer *transfer, u64 length)
{
	transfer->start = transfers->end;
	transfers->end += length;
	transfer->end = transfers->end;
	transfers->count++;
	stp_list_append(&transfers->list, &transfer->node);
}

static inline void stp_transfers_drop_oldest(struct stp_transfers *transfers)
{
	struct stp_transfer *oldest =
		stp_container_of(transfers->list.next, struct stp_transfer, node);

	if (transfers->recent == oldest)
		transfers->recent = NULL;
	transfers->list.next = oldest->node.next;
	oldest->node.next->prev = &transfers->list;
	transfers->count--;
	stp_host_free(oldest);
}

static inline void stp_transfers_clear(struct stp_transfers *transfers)
{
	while (transfers->count)
		stp_transfers_drop_oldest(transfers);
}

/* The transfer that holds `offset`, or NULL. */
static inline struct stp_transfer *stp_transfers_find(struct stp_transfers *transfers, u64 offset)
{
	struct stp_transfer *transfer = transfers->recent;

	if (!transfer || offset < transfer->start)
		transfer = stp_transfers_oldest(transfers);
	while (transfer && offset >= transfer->end)
		transfer = stp_transfers_after(transfers, transfer);
	if (!transfer || offset < transfer->start)
		return NULL;
	transfers->recent = transfer;
	return transfer;
}

#endif

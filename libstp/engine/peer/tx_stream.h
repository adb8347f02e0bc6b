/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The bytes of an outgoing stream that the peer has not yet acknowledged. Headers and short
 * payloads are copied. A long payload is only referred to, until its memory is revoked.
 */
#ifndef STP_ENGINE_PEER_TX_STREAM_H
#define STP_ENGINE_PEER_TX_STREAM_H

#include "libstp/engine/wire/stream.h"

struct stp_chunk;
struct stp_qp;

/* A stretch of the stream that lies in one piece of memory. */
struct stp_extent {
	struct stp_extent *next;
	u64 start;
	struct stp_span span;
	const struct stp_qp *qp; /* if the memory is the program's, and still may be read */
	u32 psn;		 /* of the request that such memory is the payload of */
	bool is_request;
	bool starts_frame;
	bool leads_reference; /* it starts with the headers of a long payload, and ends with them */
	bool is_void;
};

/* What all the streams of an engine draw from, so that adding a batch cannot fail. */
struct stp_tx_spares {
	struct stp_extent *extents;
	struct stp_chunk *chunks;
	u32 num_extents, num_chunks;
};

struct stp_tx_stream {
	struct stp_tx_spares *spares;
	struct stp_extent *oldest, *newest;
	struct stp_extent *recent; /* where a search starts; may be NULL */
	struct stp_chunk *oldest_chunk, *newest_chunk;
	u64 end;
	u32 references; /* extents that have a `qp` */
	bool is_sealed; /* the next frame starts an extent */
};

/* Makes sure of the memory for one batch. */
bool stp_tx_spares_reserve(struct stp_tx_spares *spares);
void stp_tx_spares_free(struct stp_tx_spares *spares);

/* Adds a packet as a frame. If its memory is not there, the frame says so and this gives -EFAULT.
 */
int stp_tx_stream_add(struct stp_tx_stream *stream, const struct stp_qp *qp,
		      const struct stp_packet *packet, const struct stp_origin *ends);

/* The extent that holds `offset`, which must be in the stream. */
struct stp_extent *stp_tx_stream_find(struct stp_tx_stream *stream, u64 offset);

/* Frees what lies wholly below `offset`. */
void stp_tx_stream_release(struct stp_tx_stream *stream, u64 offset);

/* For a new connection: keeps only whole frames from `offset` on, and numbers them from zero. */
void stp_tx_stream_rebase(struct stp_tx_stream *stream, u64 offset);

void stp_tx_stream_void(struct stp_tx_stream *stream, struct stp_extent *extent);

/* Names references in one of four ways. The other fields are zero. */
struct stp_revocation {
	const struct stp_qp *qp;
	const void *pages;
	u64 start, end;
	u32 key;
};

void stp_tx_stream_revoke(struct stp_tx_stream *stream, const struct stp_revocation *which);

static inline u64 stp_extent_end(const struct stp_extent *extent)
{
	return extent->start + extent->span.length;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The memory of one message. Keys are looked up afresh at each use, so nothing holds on to a
 * region that has been deregistered.
 */
#ifndef STP_ENGINE_VERBS_BUFFER_H
#define STP_ENGINE_VERBS_BUFFER_H

#include "keys.h"

/* With no `pd`, `sge` is the bytes themselves or, under STP_ACCESS_ON_DEMAND, a mapper. */
struct stp_buffer {
	const struct stp_sge *sge;
	const struct stp_pd *pd;
	u32 count;
	u32 access; /* what its keys must allow; a remote right also admits windows */
};

/* Memory that has no key. `map` is as stp_buffer_map(). */
struct stp_mapper {
	int (*map)(const struct stp_mapper *mapper, u64 offset, u32 length, struct stp_span *spans);
};

/*
 * Fills at most STP_MAX_SGE `spans` for `length` bytes from `offset`, which the buffer must hold.
 * Returns their number, or -EACCES.
 */
int stp_buffer_map(const struct stp_qp *qp, const struct stp_buffer *buffer, u64 offset, u32 length,
		   struct stp_span *spans);

bool stp_buffer_allows(const struct stp_qp *qp, const struct stp_buffer *buffer, u32 length);

/* Returns 0, -EACCES having touched nothing, or -EFAULT. */
int stp_buffer_write(const struct stp_qp *qp, const struct stp_buffer *buffer, u64 offset,
		     const void *bytes, u32 length);

/* The same for a packet's payload. May also return -EAGAIN: treat the packet as lost. */
int stp_buffer_place(const struct stp_qp *qp, const struct stp_buffer *buffer, u64 offset,
		     const struct stp_packet *packet);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * An ACK may wait for the program's answer, but it must not die with the program. So before a
 * message completes, the responder records its ACK in memory that outlives the process. Whoever
 * learns of the death can then send that ACK, or act on it.
 */
#ifndef STP_ENGINE_ABI_ACK_RECORD_H
#define STP_ENGINE_ABI_ACK_RECORD_H

#include "libstp/engine/base/base.h"

#define STP_ACK_RECORD_VALID (1ULL << 63)

/* One word, so that a reader never sees half of a change. */
struct stp_ack_record {
	u64 word;
};

/* For these two, `record` is NULL on a host that sends its own ACKs when a process ends. */
static inline void stp_ack_record_set(struct stp_ack_record *record, u32 psn, u32 msn)
{
	if (record)
		stp_store_release(&record->word, STP_ACK_RECORD_VALID | (u64)msn << 32 | psn);
}

static inline void stp_ack_record_clear(struct stp_ack_record *record)
{
	if (record)
		stp_write_once(&record->word, 0);
}

/* Returns false if no ACK is owed. The numbers have more than their 24 bits. */
static inline bool stp_ack_record_read(const struct stp_ack_record *record, u32 *psn, u32 *msn)
{
	u64 word = stp_load_acquire(&record->word);

	*psn = (u32)word;
	*msn = word >> 32;
	return word & STP_ACK_RECORD_VALID;
}

#endif

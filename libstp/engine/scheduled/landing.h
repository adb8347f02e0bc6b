/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Writing Data into memory, such that a repair never overwrites a later message. */
#ifndef STP_ENGINE_SCHEDULED_LANDING_H
#define STP_ENGINE_SCHEDULED_LANDING_H

#include "inflow.h"

/* Where the part of a transfer that is held back begins. */
static inline u64 stp_transfer_tail_start(const struct stp_transfer *transfer)
{
	return stp_max(transfer->start, stp_excess(transfer->end, STP_TAIL_SIZE));
}

/* Each returns false if the transfer's memory is gone. */
bool stp_landing_put(const struct stp_inflow *in, struct stp_transfer *transfer, u64 offset,
		     const struct stp_packet *packet);
bool stp_landing_put_tail(const struct stp_inflow *in, const struct stp_transfer *transfer);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The receiving end of a stream: Data lands in any order, and transfers end in order. */
#ifndef STP_ENGINE_SCHEDULED_INFLOW_H
#define STP_ENGINE_SCHEDULED_INFLOW_H

#include "grants.h"
#include "outflow.h"

struct stp_inflow {
	struct stp_qp *qp;
	const struct stp_terms *terms;
	struct stp_transfers transfers;
	struct stp_ranges received; /* the first always starts at zero, and may be empty */
	struct stp_grant grant;
	u64 heard_at;
	u32 highest_number;
	u32 report_at; /* the number from which the unreported gap shows as a loss */
	u16 duplicates;
	u8 stream;
	bool state_owed;
	bool has_unreported_gap;
};

static inline u64 stp_inflow_arrived(const struct stp_inflow *in)
{
	return in->received.range[0].end;
}

static inline u64 stp_inflow_highest(const struct stp_inflow *in)
{
	return in->received.range[in->received.count - 1].end;
}

void stp_inflow_init(struct stp_inflow *in, struct stp_qp *qp, const struct stp_terms *terms,
		     u8 stream);
void stp_inflow_free(struct stp_inflow *in);

void stp_inflow_append(struct stp_inflow *in, struct stp_transfer *transfer, u64 length);

/* Takes the number of a Data packet or a probe. */
void stp_inflow_note(struct stp_inflow *in, const struct stp_packet *packet);

/* Lands a Data packet, or counts its drop. A failure marks its transfer faulted. */
void stp_inflow_take_data(struct stp_inflow *in, const struct stp_packet *packet);

/* If all of the oldest transfer has arrived, writes its tail and returns it for the caller to end.
 */
struct stp_transfer *stp_inflow_finish_oldest(struct stp_inflow *in);

/* Grants what the bytes that have come, on this stream or another, make room for. */
void stp_inflow_regrant(struct stp_inflow *in);

/* Adds a Clear_To_Send to the QP's batch, if one is owed. */
void stp_inflow_send_state(struct stp_inflow *in);

void stp_inflow_expire(struct stp_inflow *in);

#endif

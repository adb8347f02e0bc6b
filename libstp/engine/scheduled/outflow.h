/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The sending end of a stream: Data within the grant and the window, repairs, and probes. */
#ifndef STP_ENGINE_SCHEDULED_OUTFLOW_H
#define STP_ENGINE_SCHEDULED_OUTFLOW_H

#include "flight.h"
#include "transfer.h"

/* What both ends have agreed. */
struct stp_terms {
	u32 cookie; /* ours */
	u32 peer_cookie;
	u32 peer_credit;
	u32 max_datagram;
	bool data_crc;
};

/* Offsets, in order: arrived <= unsent <= transfers.end. */
struct stp_outflow {
	const struct stp_terms *terms;
	struct stp_transfers transfers;
	struct stp_flight flight;
	u64 arrived; /* everything below it has */
	u64 unsent;
	u64 limit;
	u64 declared; /* how much of the stream the receiver knows of */
	u64 probe_at;
	u32 highest_number; /* that the receiver has seen */
	u32 probe_number;
	u32 unrequested; /* bytes since a packet last asked for the receiver's state */
	u16 duplicates;
	u8 stream;
	u8 probes; /* since the receiver last told anything new */
	u8 unanswered_probes;
	bool probe_owed;
};

void stp_outflow_init(struct stp_outflow *out, const struct stp_terms *terms, u8 stream);
void stp_outflow_free(struct stp_outflow *out);

void stp_outflow_append(struct stp_qp *qp, struct stp_outflow *out, struct stp_transfer *transfer,
			u64 length);

/* Each Request_To_Send takes room in the receiver's socket, so few may be on their way at once. */
bool stp_outflow_may_declare(const struct stp_outflow *out);

/* Adds one burst of Data, or a probe, to the QP's batch. */
void stp_outflow_send(struct stp_qp *qp, struct stp_outflow *out);

/* Takes a Clear_To_Send. Returns false if it says what cannot be. */
bool stp_outflow_take_state(struct stp_qp *qp, struct stp_outflow *out,
			    const struct stp_packet *packet);

/* Everything below `offset` has arrived. The caller drops the transfers that have ended. */
void stp_outflow_advance(struct stp_outflow *out, u64 offset);

/* Small packets pass and Data does not, as where the path's MTU is less than the links'. */
static inline bool stp_outflow_is_stuck(const struct stp_outflow *out)
{
	return out->flight.barren_reports >= 6;
}

/* Probes afresh, if anything is outstanding. */
void stp_outflow_revive(struct stp_qp *qp, struct stp_outflow *out);

void stp_outflow_expire(struct stp_qp *qp, struct stp_outflow *out);

#endif

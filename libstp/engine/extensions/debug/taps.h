/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The stages that write a QP's packets down for each of its taps. */
#ifndef STP_ENGINE_EXTENSIONS_DEBUG_TAPS_H
#define STP_ENGINE_EXTENSIONS_DEBUG_TAPS_H

#include "libstp/engine/abi/abi.h"
#include "libstp/engine/transport/stage_lists.h"
#include "libstp/engine/verbs/link.h"
#include "records.h"

extern const struct stp_stage stp_receive_tap_stage;
extern const struct stp_stage stp_transmit_tap_stage;

/* For packets that pass no such stage. `kind` is SENT or DROPPED. */
void stp_tap_outgoing(const struct stp_qp *qp, const struct stp_route *route,
		      struct stp_batch batch, enum stp_record_kind kind);

void stp_tap_completion(struct stp_qp *qp, const struct stp_cqe *cqe);

/* Copies the start of a payload that has not been placed. Fails if its memory is not there. */
int stp_payload_copy(const struct stp_packet *packet, u8 *to, u32 length);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The stages of the standard transports. stage_lists.c puts them in order. */
#ifndef STP_ENGINE_TRANSPORT_STAGES_H
#define STP_ENGINE_TRANSPORT_STAGES_H

#include "libstp/engine/explain/explain.h"
#include "qp_life.h"
#include "requester.h"
#include "responder.h"
#include "stage_lists.h"

#define STP_ADMITTED STP_NUM_COUNTERS

/* The counter of the reason why the QP may not even look at a packet, or else STP_ADMITTED. */
enum stp_counter stp_admission_flaw(const struct stp_qp *qp, const struct stp_packet *packet);

extern const struct stp_stage stp_admit_stage;
extern const struct stp_stage stp_establish_stage;
extern const struct stp_stage stp_responder_stage;
extern const struct stp_stage stp_completer_stage;
extern const struct stp_stage stp_uc_responder_stage;
extern const struct stp_stage stp_ud_responder_stage;

/*
 * Stages before "emit" only note a failure, since the batch may still name the memory of the
 * requests that it would flush. "retire" acts on it.
 */
extern const struct stp_stage stp_replies_stage;
extern const struct stp_stage stp_requester_stage;
extern const struct stp_stage stp_unreliable_stage;
extern const struct stp_stage stp_ack_delay_stage;
extern const struct stp_stage stp_acknowledge_stage;
extern const struct stp_stage stp_emit_stage;
extern const struct stp_stage stp_retire_stage;
extern const struct stp_stage stp_flush_stage;

#endif

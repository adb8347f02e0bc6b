/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The stages that do to a QP's packets what a bad network would. They act on what it sends; only a
 * link that is down also stops what it receives.
 */
#ifndef STP_ENGINE_EXTENSIONS_DEBUG_FAULTS_H
#define STP_ENGINE_EXTENSIONS_DEBUG_FAULTS_H

#include "libstp/engine/transport/stage_lists.h"
#include "libstp/engine/base/list.h"
#include "libstp/engine/abi/debug_config.h"

struct stp_injector {
	struct stp_faults faults;
	u64 dice;
	u64 began; /* zero before the first packet */
	u64 sent;
	struct stp_list held; /* by the time that they are due */
	u32 held_bytes;
};

extern const struct stp_stage stp_receive_fault_stage;
extern const struct stp_stage stp_release_stage; /* first in the transmit list */
extern const struct stp_stage stp_transmit_fault_stage;

/* Gives the QP an injector if it needs one. One that is not needed goes once it holds nothing. */
int stp_injector_set(struct stp_qp *qp, const struct stp_faults *faults);

/* Sends at once whatever is held, and starts afresh. */
void stp_injector_reset(struct stp_qp *qp);

void stp_injector_expire(struct stp_qp *qp);

/* Whether no packet passes now, either way. */
bool stp_is_cut_off(const struct stp_qp *qp);

/* Does nothing to a QP that is not in use. */
void stp_inject_error(struct stp_qp *qp);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Long transfers, as the rest of the core and the hosts see them. A long send waits its turn in
 * the send queue, takes no PSN, and is matched with the peer's oldest long receive. Its two ends
 * agree on its outcome, so neither an error nor a cancellation need fail the QP.
 */
#ifndef STP_ENGINE_EXTENSIONS_LONG_LONG_H
#define STP_ENGINE_EXTENSIONS_LONG_LONG_H

#include "libstp/engine/abi/direct.h"
#include "libstp/engine/transport/stage_lists.h"
#include "libstp/engine/verbs/sq.h"
#include "pager.h"

/* For hosts: the commands. Posting takes over `pager`, even if it fails. */
bool stp_long_is_valid(const struct stp_direct_post_long *request);
int stp_long_post(struct stp_qp *qp, const struct stp_direct_post_long *request,
		  struct stp_pager *pager);
int stp_long_query(const struct stp_qp *qp, struct stp_direct_query_long *progress);
int stp_long_cancel(struct stp_qp *qp, u64 wr_id);

extern const struct stp_stage stp_long_receive_stage;
extern const struct stp_stage stp_long_transmit_stage;

/* `work` is a long send, and the oldest request. The transmit stage will complete it. */
void stp_long_start(struct stp_qp *qp, struct stp_work *work);
bool stp_long_is_sending(const struct stp_qp *qp);

/* These are for scheduled packets of STP_STREAM_LONG. The inflow is NULL if it is not theirs. */
void stp_long_take_scheduled(struct stp_qp *qp, const struct stp_packet *packet);
struct stp_inflow *stp_long_inflow(const struct stp_qp *qp, const struct stp_packet *packet);

/* The memory behind a packet of the long send was not there. */
void stp_long_fault(struct stp_qp *qp);

void stp_long_expire(struct stp_qp *qp);

/* Forgets every transfer. Flushing first completes the receives; the send queue has the sends. */
void stp_long_flush(struct stp_qp *qp);
void stp_long_destroy(struct stp_qp *qp);

#endif

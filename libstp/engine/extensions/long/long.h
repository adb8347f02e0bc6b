/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Long transfers, as the hosts see them. A long send waits its turn in
 * the send queue, takes no PSN, and is matched with the peer's oldest long receive. Its two ends
 * agree on its outcome, so neither an error nor a cancellation need fail the QP.
 */
#ifndef STP_ENGINE_EXTENSIONS_LONG_LONG_H
#define STP_ENGINE_EXTENSIONS_LONG_LONG_H

#include "libstp/engine/abi/direct.h"
#include "libstp/engine/verbs/extension.h"
#include "libstp/engine/verbs/sq.h"
#include "pager.h"

/* For hosts: the commands. Posting takes over `pager`, even if it fails. */
bool stp_long_is_valid(const struct stp_direct_post_long *request);
int stp_long_post(struct stp_qp *qp, const struct stp_direct_post_long *request,
		  struct stp_pager *pager);
int stp_long_query(const struct stp_qp *qp, struct stp_direct_query_long *progress);
int stp_long_cancel(struct stp_qp *qp, u64 wr_id);

extern const struct stp_extension stp_long_extension;

#endif

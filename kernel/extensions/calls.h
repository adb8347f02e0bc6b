/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Agreeing on a path MTU between unequal links. Linux's CM asks for that of its own interface,
 * takes whatever it is asked for, and never asks again. So QP1 does what stpd does: it rejects a
 * REQ that is too wide, and answers such a REJ with a narrower REQ. The CM sees only the last
 * answer.
 */
#ifndef STP_KERNEL_EXTENSIONS_CALLS_H
#define STP_KERNEL_EXTENSIONS_CALLS_H

#include <rdma/ib_mad.h>

#include "base/device.h"

int stp_calls_create(struct stp_dev *dev);
void stp_calls_destroy(struct stp_dev *dev);

/* From any context, for all that QP1 sends. */
void stp_call_note(struct stp_dev *dev, const struct ib_send_wr *wr);

/* For a whole MAD that has come. Returns whether `answer` goes back in place of its delivery. */
bool stp_call_intercept(struct stp_dev *dev, const struct ib_mad *mad, struct ib_mad *answer);

/* For a QP on its way to RTR: lowers its path MTU to the one that its call has come to. */
void stp_call_conclude(struct stp_dev *dev, u32 qpn, struct stp_qp_attr *attr);

#endif

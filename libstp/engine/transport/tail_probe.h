/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The loss of a last packet, or of a NAK, shows only as silence. For a while after any loss, a
 * requester therefore goes back well before its timeout, at no cost in retries. On a path that
 * loses nothing, silence means a peer that is waiting for a processor, and none of this runs.
 */
#ifndef STP_ENGINE_TRANSPORT_TAIL_PROBE_H
#define STP_ENGINE_TRANSPORT_TAIL_PROBE_H

#include "libstp/engine/base/base.h"

struct stp_qp;
struct stp_work;

/* There has been a loss. */
void stp_tail_probe_arm(struct stp_qp *qp);

/* These three are for a QP that has had a loss lately. The next packet of `work` is about to be
 * sent. */
void stp_tail_probe_time(struct stp_qp *qp, const struct stp_work *work);

/* The oldest PSN has moved on. */
void stp_tail_probe_advance(struct stp_qp *qp);

/* The silence starts now. */
void stp_tail_probe_restart(struct stp_qp *qp);

/* For the timer handler: whether to go back now. */
bool stp_tail_probe_is_due(struct stp_qp *qp);

#endif

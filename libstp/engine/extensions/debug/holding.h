/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Copies of a QP's packets that wait to be sent. All of these need the QP to have an injector. */
#ifndef STP_ENGINE_EXTENSIONS_DEBUG_HOLDING_H
#define STP_ENGINE_EXTENSIONS_DEBUG_HOLDING_H

#include "faults.h"

/* After -ENOMEM the packet has been counted as lost. After -EFAULT its memory is not there. */
int stp_hold(struct stp_qp *qp, const struct stp_packet *packet, u64 due);

/*
 * Sends those that are due, before the QP builds its batch. If it still holds a great deal, leaves
 * that batch no room for payload.
 */
void stp_held_release(struct stp_qp *qp);

/* Sends all that the link has room for, and drops the rest. */
void stp_held_flush(struct stp_qp *qp);

void stp_held_hasten(struct stp_qp *qp, u64 latest);
u64 stp_held_deadline(const struct stp_qp *qp);

#endif

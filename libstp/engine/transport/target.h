/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finding where a payload belongs before the whole of its packet has come. */
#ifndef STP_ENGINE_TRANSPORT_TARGET_H
#define STP_ENGINE_TRANSPORT_TARGET_H

#include "libstp/engine/verbs/qp.h"

/*
 * True if the QP would land this packet's payload, were it given the packet now. All but the tail
 * may then be written to `target`. The packet must follow with the form STP_PAYLOAD_PLACED.
 */
bool stp_target_find(struct stp_qp *qp, const struct stp_packet *packet, struct stp_target *target);

#endif

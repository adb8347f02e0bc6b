/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What UD adds to an unreliable send: a destination for each request, and the DETH. */
#ifndef STP_ENGINE_TRANSPORT_DATAGRAM_H
#define STP_ENGINE_TRANSPORT_DATAGRAM_H

#include "libstp/engine/verbs/sq.h"

enum stp_aim {
	STP_AIM_READY,
	STP_AIM_LATER, /* the batch is for another destination, or the request has failed */
	STP_AIM_UNREACHABLE,
};

/* Points the QP's route at the request's destination. */
enum stp_aim stp_datagram_aim(struct stp_qp *qp, struct stp_work *work);

void stp_datagram_describe(const struct stp_qp *qp, const struct stp_work *work,
			   struct stp_packet *packet);

#endif

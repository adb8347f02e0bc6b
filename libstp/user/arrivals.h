/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef STP_USER_ARRIVALS_H
#define STP_USER_ARRIVALS_H

#include "libstp/user/base/context.h"

/*
 * Gives the engine the packets that wait on a QP's path, as a card would have taken them already.
 * For a QP that is about to fail, be reset or be destroyed.
 */
void stp_take_arrivals(struct stp_context *context, struct stp_qp *qp);

#endif

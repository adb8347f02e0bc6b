/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef STP_USER_LINGER_H
#define STP_USER_LINGER_H

#include "libstp/user/base/context.h"

/*
 * What has completed here, such as a datagram or the ACK of a message, may yet need repair. So the
 * only runner of a context that is ending waits a moment for its peers to report.
 */
void stp_linger(struct stp_context *context);

#endif

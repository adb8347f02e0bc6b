/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Doing what stpctl has asked of the device, which stpd publishes on the port page. */
#ifndef STP_USER_EXTENSIONS_DEBUG_H
#define STP_USER_EXTENSIONS_DEBUG_H

#include "libstp/user/base/context.h"

/* Follows the debug configuration in the context's copy of the port. */
void stp_debug_follow(struct stp_context *context);

/* Taps need calls to stpd, so that leaves them to this. Only for a command or the caller thread. */
void stp_debug_open_taps(struct stp_context *context);

/* Applies the configuration of a new stpd, whatever its number. */
void stp_debug_renew(struct stp_context *context);
void stp_debug_free(struct stp_context *context);

#endif

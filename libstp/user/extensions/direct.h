/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The user host's side of the commands in libstp/engine/abi/direct.h. */
#ifndef STP_USER_EXTENSIONS_DIRECT_H
#define STP_USER_EXTENSIONS_DIRECT_H

#include "libstp/engine/extensions/direct.h"
#include "libstp/os/cancel.h"
#include "libstp/user/base/context.h"

/* Returns the value of `call`, made under the context's lock. */
#define STP_RETURN_LOCKED(context, call)          \
	do {                                      \
		STP_NO_CANCEL;                    \
		int result;                       \
                                                  \
		if (!stp_progress_enter(context)) \
			return -EIO;              \
		result = (call);                  \
		stp_progress_leave(context);      \
		return result;                    \
	} while (0)

/* Each is called without that lock. `object` is NULL for a command on the device. */
#define STP_DIRECT_HANDLER(name)                                                \
	stp_user_##name(struct stp_context *context, struct stp_object *object, \
			struct stp_direct_##name *arguments)
STP_HOST_COMMANDS(STP_DIRECT_PROTOTYPE)

int stp_user_direct(struct stp_device *device, enum stp_direct_command command, stp_handle object,
		    void *arguments);

#endif

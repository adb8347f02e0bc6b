/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The kernel host's side of the commands in libstp/engine/abi/direct.h. */
#ifndef STP_KERNEL_EXTENSIONS_DIRECT_H
#define STP_KERNEL_EXTENSIONS_DIRECT_H

#include "libstp/engine/extensions/direct.h"
#include "base/objects.h"

/* Of the PD and the QP, only the command's target is set. It cannot be destroyed meanwhile. */
struct stp_direct_call {
	struct stp_dev *dev;
	struct stp_kcontext *context;
	struct stp_kpd *pd;
	struct stp_kqp *qp;
};

/* Each runs in the caller's process, not as the runner, on a private copy of the arguments. */
#define STP_DIRECT_HANDLER(name) \
	stp_kernel_##name(const struct stp_direct_call *call, struct stp_direct_##name *arguments)
STP_HOST_COMMANDS(STP_DIRECT_PROTOTYPE)

extern const struct uapi_definition stp_direct_methods[];

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where the engine's explanations go: to a process that asks for them, or to the kernel's log. */
#ifndef STP_KERNEL_MANAGEMENT_EXPLAIN_H
#define STP_KERNEL_MANAGEMENT_EXPLAIN_H

#include "libstp/engine/verbs/host.h"

extern const struct stp_explainer stp_kernel_explainer;

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What STP_LOG=warn says of rdma_cm. */
#ifndef STP_PRELOAD_RDMA_CM_EXPLAIN_H
#define STP_PRELOAD_RDMA_CM_EXPLAIN_H

#include "libstp/control/cm_memory.h"

/* `reason` may be NULL. */
void explain_refusal(const char *function, int error, const char *reason);

/* For an event whose status is not zero. */
void explain_event(const struct stp_cm_cell *cell, u32 type, int status);

#endif

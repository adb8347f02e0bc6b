/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A kernel device's PMA, and the answers that reach its QP1. Failures are a negative errno. */
#ifndef STP_UTILS_KERNEL_PMA_H
#define STP_UTILS_KERNEL_PMA_H

#include "device.h"

/* A request that is too short is counted, and fails with EINVAL. A clear needs CAP_NET_ADMIN. */
int kernel_pma_ask(const struct kernel_device *device, const u8 *request, u32 size,
		   u8 reply[STP_MAD_SIZE]);

/* Needs CAP_NET_ADMIN. */
int kernel_pma_allow_remote_clears(const struct kernel_device *device, bool allows);

typedef bool (*answer_handler)(const struct stp_gid *source, const u8 mad[STP_MAD_SIZE]);

/* Returns a descriptor that is readable while answers wait. family_close() ends it. */
int kernel_answers_open(struct family *answers);
void kernel_answers_take(const struct family *answers, answer_handler handler);

#endif

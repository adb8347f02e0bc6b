/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What stands in for pinning. */
#ifndef STP_USER_MEMORY_POPULATE_H
#define STP_USER_MEMORY_POPULATE_H

#include "libstp/engine/base/base.h"

/* Faults the range in. Returns -EFAULT unless all of it is mapped, and writable if need be. */
int stp_memory_populate(u64 address, u64 length, bool for_writing);

#endif

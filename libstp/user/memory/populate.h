/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What stands in for pinning. */
#ifndef STP_USER_MEMORY_POPULATE_H
#define STP_USER_MEMORY_POPULATE_H

#include "libstp/engine/base/base.h"

/* Faults the range in. Returns -EFAULT unless all of it is mapped, and writable if need be. */
int stp_memory_populate(u64 address, u64 length, bool for_writing);

/* Whether the range can be used with no wait for a page, by a descriptor of proc(5)'s pagemap. */
bool stp_memory_is_present(int page_map, u64 address, u64 length, bool for_writing);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where System V shared memory is attached. Nothing here allocates. */
#ifndef STP_PRELOAD_SEGMENTS_H
#define STP_PRELOAD_SEGMENTS_H

#include "libstp/os/unmap_hook.h"

/* Calls `visit` for each range that shmdt() of `address` would unmap. */
void segment_for_each_range(u64 address, void (*visit)(struct stp_address_range range));

#endif

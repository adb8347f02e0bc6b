/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The provider copies to and from a mapped region by itself, through its own addresses. A key means
 * the pages that were pinned, so it must learn when those addresses come to mean others.
 */
#ifndef STP_KERNEL_EXTENSIONS_WATCH_H
#define STP_KERNEL_EXTENSIONS_WATCH_H

#include "base/objects.h"

/*
 * Gives -EFAULT unless the region's addresses lead to its pages. From the first call on, the word
 * at `counter` grows whenever that may have changed.
 */
int stp_watch_check(struct stp_kmr *mr, u64 counter);

/* Before the region loses its pages. */
void stp_watch_end(struct stp_kmr *mr);

#endif

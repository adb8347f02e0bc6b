/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Readying the memory of long transfers. A process pins nothing, but a page fault may wait for a
 * disk, so a thread of its own takes the faults ahead of the engine. That thread competes with a
 * polling program for its processor, so it gets no block whose pages are all present.
 */
#ifndef STP_USER_EXTENSIONS_PAGERS_H
#define STP_USER_EXTENSIONS_PAGERS_H

#include "libstp/user/base/context.h"

/* The context's QPs must be gone, and its lock free. */
void stp_pagers_stop(struct stp_context *context);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef STP_PRELOAD_HOOKS_SIGNAL_H
#define STP_PRELOAD_HOOKS_SIGNAL_H

#include <signal.h>

#include "libstp/engine/base/base.h"

/* What a handler does to a call that SA_RESTART applies to. */
enum {
	HANDLER_INTERRUPTS = 1 << 0,
	HANDLER_RESTARTS = 1 << 1,
};

/* All but the signals that a thread's own instructions raise. */
void signal_fill_asynchronous(sigset_t *set);

/* Of the handlers of those. Only asking `afresh` finds any that were set behind libc's back. */
u32 signal_handler_kinds(bool afresh);

#endif

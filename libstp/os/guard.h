/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Access to memory that the program may have unmapped. A fault inside these functions makes them
 * fail with -EFAULT; any other fault goes to the program's own handler, or kills it as usual.
 * A thread of the program's must first call stp_faults_unblock().
 */
#ifndef STP_OS_GUARD_H
#define STP_OS_GUARD_H

#include "fault_mask.h"
#include "short_copy.h"

/* Installs the handlers for SIGSEGV and SIGBUS, once. The preload keeps them in front. */
void stp_guard_install(void);

int stp_guarded_memcpy(void *to, const void *from, size_t size);

STP_INLINE int stp_guarded_copy(void *to, const void *from, size_t size)
{
#ifdef STP_SHORT_COPY
	if (size <= STP_SHORT_COPY)
		return stp_short_copy(to, from, size);
#endif
	return stp_guarded_memcpy(to, from, size);
}

/* `function` may be cut short anywhere, so it must hold nothing. */
int stp_guarded_call(void (*function)(void *argument), void *argument);

#endif

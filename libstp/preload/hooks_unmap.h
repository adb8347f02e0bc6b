/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef STP_PRELOAD_HOOKS_UNMAP_H
#define STP_PRELOAD_HOOKS_UNMAP_H

/* Makes any system call as syscall() does, and reports the memory that it unmaps. */
long watched_syscall(long number, const long words[6]);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The kernel kills a thread that faults with the fault's signal blocked. So a thread that makes
 * guarded accesses has SIGSEGV and SIGBUS unblocked, while the preload keeps up the appearance of
 * the mask that the program set.
 */
#ifndef STP_OS_FAULT_MASK_H
#define STP_OS_FAULT_MASK_H

#include <signal.h>

#include "libstp/engine/base/base.h"

extern __thread bool stp_faults_are_unblocked __attribute__((tls_model("initial-exec")));

/* Once, before any of the rest. */
void stp_fault_mask_install(void);

void stp_faults_unblock_now(void);

/* Before guarded accesses on a thread of the program's. Only the first makes a system call. */
static inline void stp_faults_unblock(void)
{
	if (unlikely(!stp_faults_are_unblocked))
		stp_faults_unblock_now();
}

/* The rest is for the handler. Whether the program believes that this thread blocks the signal. */
bool stp_fault_seems_blocked(int number);

/* Makes such a signal, which was sent, pending as it should have been. */
void stp_fault_keep_pending(const siginfo_t *info, ucontext_t *interrupted);

/* For a handler that will not return. */
void stp_fault_mask_restore(const ucontext_t *interrupted);

#endif

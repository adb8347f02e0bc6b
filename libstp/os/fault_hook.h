/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the preload offers the provider, so that the guard of guard.h stays the first handler. */
#ifndef STP_OS_FAULT_HOOK_H
#define STP_OS_FAULT_HOOK_H

#include <signal.h>

typedef int (*stp_sigaction_function)(int number, const struct sigaction *action,
				      struct sigaction *earlier);

/*
 * From now on `replacement` gets the program's calls that concern SIGSEGV or SIGBUS, unless it is
 * NULL. Returns the sigaction() that the preload hides.
 */
stp_sigaction_function stp_preload_divert_faults(stp_sigaction_function replacement);

typedef int (*stp_sigmask_function)(int how, const sigset_t *mask, sigset_t *earlier);

struct stp_mask_diversion {
	stp_sigmask_function change;
	/* A jump or a change of context is about to give the thread this mask. */
	void (*restoring)(const sigset_t *mask);
};

/* The same for the calls that set a thread's mask. Returns the hidden pthread_sigmask(). */
stp_sigmask_function stp_preload_divert_masks(const struct stp_mask_diversion *replacement);

#endif

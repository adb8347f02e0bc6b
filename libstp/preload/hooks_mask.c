// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The calls by which a thread could block the signals that the device's fault guard needs. */
#include <errno.h>
#include <setjmp.h>
#include <ucontext.h>

#include "hook.h"
#include "libstp/os/fault_hook.h"

static const struct stp_mask_diversion *diversion;

EARLY_NEXT(pthread_sigmask)

EXPORT stp_sigmask_function stp_preload_divert_masks(const struct stp_mask_diversion *replacement)
{
	stp_store_release(&diversion, replacement);
	return next_pthread_sigmask();
}

EXPORT int pthread_sigmask(int how, const sigset_t *mask, sigset_t *earlier)
{
	const struct stp_mask_diversion *current = stp_load_acquire(&diversion);

	return (current ? current->change : next_pthread_sigmask())(how, mask, earlier);
}

EXPORT int sigprocmask(int how, const sigset_t *mask, sigset_t *earlier)
{
	int error = pthread_sigmask(how, mask, earlier);

	if (error)
		errno = error;
	return error ? -1 : 0;
}

static void note_restoring(const sigset_t *mask)
{
	const struct stp_mask_diversion *current = stp_load_acquire(&diversion);

	if (current)
		current->restoring(mask);
}

EXPORT int setcontext(const ucontext_t *to)
{
	note_restoring(&to->uc_sigmask);
	return NEXT(setcontext)(to);
}

EXPORT int swapcontext(ucontext_t *from, const ucontext_t *to)
{
	note_restoring(&to->uc_sigmask);
	return NEXT(swapcontext)(from, to);
}

#define JUMP_HOOK(name)                                                       \
	EXPORT __attribute__((noreturn)) void name(sigjmp_buf to, int value); \
	EARLY_NEXT(name)                                                      \
	void name(sigjmp_buf to, int value)                                   \
	{                                                                     \
		if (to->__mask_was_saved)                                     \
			note_restoring(&to->__saved_mask);                    \
		next_##name()(to, value);                                     \
		__builtin_unreachable();                                      \
	}

JUMP_HOOK(siglongjmp)
JUMP_HOOK(__longjmp_chk)

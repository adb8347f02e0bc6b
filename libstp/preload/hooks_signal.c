// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The calls that set a handler, which must not take the place of the device's fault guard. */
#include "hooks_signal.h"

#include <errno.h>

#include "hook.h"
#include "libstp/os/fault_hook.h"

#define KINDS_MASK (HANDLER_INTERRUPTS | HANDLER_RESTARTS)

static stp_sigaction_function diversion;

/* `known_kinds` holds the value of `changes` for which it was found, plus the kinds. */
static u32 changes = KINDS_MASK + 1, known_kinds;

EARLY_NEXT(sigaction)

EXPORT stp_sigaction_function stp_preload_divert_faults(stp_sigaction_function replacement)
{
	stp_store_release(&diversion, replacement);
	return next_sigaction();
}

static bool is_diverted(int number)
{
	return (number == SIGSEGV || number == SIGBUS) && stp_load_acquire(&diversion);
}

void signal_fill_asynchronous(sigset_t *set)
{
	static const int synchronous[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS };

	sigfillset(set);
	for (size_t i = 0; i < STP_ARRAY_SIZE(synchronous); i++)
		sigdelset(set, synchronous[i]);
}

u32 signal_handler_kinds(bool afresh)
{
	u32 version = stp_load_acquire(&changes), known = stp_read_once(&known_kinds), kinds = 0;
	struct sigaction action;
	sigset_t numbers;
	int saved_errno;

	if (!afresh && (known & ~KINDS_MASK) == version)
		return known & KINDS_MASK;
	saved_errno = errno;
	signal_fill_asynchronous(&numbers);
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&numbers, number) == 1 &&
		    !next_sigaction()(number, NULL, &action) && action.sa_handler != SIG_DFL &&
		    action.sa_handler != SIG_IGN)
			kinds |= action.sa_flags & SA_RESTART ? HANDLER_RESTARTS
							      : HANDLER_INTERRUPTS;
	stp_write_once(&known_kinds, version | kinds);
	errno = saved_errno;
	return kinds;
}

static void note_change(void)
{
	__atomic_fetch_add(&changes, KINDS_MASK + 1, __ATOMIC_RELEASE);
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *earlier)
{
	int result = (is_diverted(number) ? diversion : next_sigaction())(number, action, earlier);

	if (action)
		note_change();
	return result;
}

static sighandler_t set_handler(int number, sighandler_t handler, int flags)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = flags }, earlier;

	if (!(flags & SA_NODEFER))
		sigaddset(&action.sa_mask, number);
	return diversion(number, &action, &earlier) ? SIG_ERR : earlier.sa_handler;
}

/* libc's signal() does not pass through a hooked sigaction(). */
#define SIGNAL_HOOK(name, flags)                                    \
	EARLY_NEXT(name)                                            \
	EXPORT sighandler_t name(int number, sighandler_t handler)  \
	{                                                           \
		if (is_diverted(number) && handler != SIG_ERR)      \
			return set_handler(number, handler, flags); \
		handler = next_##name()(number, handler);           \
		note_change();                                      \
		return handler;                                     \
	}

SIGNAL_HOOK(signal, SA_RESTART)
SIGNAL_HOOK(sysv_signal, SA_RESETHAND | SA_NODEFER)
SIGNAL_HOOK(__sysv_signal, SA_RESETHAND | SA_NODEFER)

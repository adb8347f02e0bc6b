// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The calls that would put a program's own handler in the place of the device's fault guard. */
#include "hook.h"
#include "libstp/os/fault_hook.h"

static stp_sigaction_function diversion;

static stp_sigaction_function next_sigaction(void)
{
	return NEXT(sigaction);
}

EXPORT stp_sigaction_function stp_preload_divert_faults(stp_sigaction_function replacement)
{
	stp_store_release(&diversion, replacement);
	return next_sigaction();
}

static bool is_diverted(int number)
{
	return (number == SIGSEGV || number == SIGBUS) && stp_load_acquire(&diversion);
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *earlier)
{
	return (is_diverted(number) ? diversion : next_sigaction())(number, action, earlier);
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
	static __typeof__(&signal) next_##name(void)                \
	{                                                           \
		return NEXT(name);                                  \
	}                                                           \
	EXPORT sighandler_t name(int number, sighandler_t handler)  \
	{                                                           \
		if (is_diverted(number) && handler != SIG_ERR)      \
			return set_handler(number, handler, flags); \
		return next_##name()(number, handler);              \
	}

SIGNAL_HOOK(signal, SA_RESTART)
SIGNAL_HOOK(sysv_signal, SA_RESETHAND | SA_NODEFER)
SIGNAL_HOOK(__sysv_signal, SA_RESETHAND | SA_NODEFER)

/* Signal handlers make these calls, and a first call's lookup would not be safe there. */
__attribute__((constructor)) static void look_up_signal_calls(void)
{
	next_sigaction();
	next_signal();
	next_sysv_signal();
	next___sysv_signal();
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "guard.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>

static __thread sigjmp_buf *volatile escape __attribute__((tls_model("initial-exec")));
static struct sigaction earlier_segv, earlier_bus;

static void pass_on(int number, siginfo_t *info, void *context)
{
	const struct sigaction *earlier = number == SIGSEGV ? &earlier_segv : &earlier_bus;

	if (earlier->sa_handler == SIG_DFL || earlier->sa_handler == SIG_IGN) {
		sigaction(number, earlier, NULL);
		if (info->si_code <= 0)
			raise(number);
	} else if (earlier->sa_flags & SA_SIGINFO) {
		earlier->sa_sigaction(number, info, context);
	} else {
		earlier->sa_handler(number);
	}
}

static void on_fault(int number, siginfo_t *info, void *context)
{
	if (escape && info->si_code > 0)
		siglongjmp(*escape, 1);
	pass_on(number, info, context);
}

static void install(void)
{
	struct sigaction action = {
		.sa_sigaction = on_fault,
		.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK,
	};

	sigaction(SIGSEGV, &action, &earlier_segv);
	sigaction(SIGBUS, &action, &earlier_bus);
}

void stp_guard_install(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, install);
}

#define GUARDED(statement)                               \
	do {                                             \
		sigjmp_buf here;                         \
                                                         \
		if (sigsetjmp(here, 0)) {                \
			escape = NULL;                   \
			return -EFAULT;                  \
		}                                        \
		escape = &here;                          \
		__atomic_signal_fence(__ATOMIC_SEQ_CST); \
		statement;                               \
		__atomic_signal_fence(__ATOMIC_SEQ_CST); \
		escape = NULL;                           \
		return 0;                                \
	} while (0)

int stp_guarded_copy(void *to, const void *from, size_t size)
{
	GUARDED(memcpy(to, from, size));
}

int stp_guarded_call(void (*function)(void *argument), void *argument)
{
	GUARDED(function(argument));
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The kernel is given our handler with the program's mask and flags, so that whatever is passed
 * on runs exactly as the program asked.
 */
#include "guard.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "fault_hook.h"
#include "fault_mask.h"

#define KEPT_ACTIONS 16

/* The compiler's jump saves three words and libc's a dozen, but sanitizers know only libc's. */
#if defined(__clang__) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
typedef sigjmp_buf landing;
#define set_landing(place) sigsetjmp(place, 0)
#define land_at(place)	   siglongjmp(place, 1)
#else
typedef void *landing[5];
#define set_landing(place) __builtin_setjmp(place)
#define land_at(place)	   __builtin_longjmp(place, 1)
#endif

static __thread landing *volatile escape __attribute__((tls_model("initial-exec")));

/* A handler may be reading one action while another is set, so each goes in a fresh place. */
static struct wish {
	struct sigaction actions[KEPT_ACTIONS];
	unsigned int count;
	const struct sigaction *current;
} segv_wish, bus_wish;

static stp_sigaction_function real_sigaction;
static pid_t own_process;

static struct wish *wish_for(int number)
{
	return number == SIGSEGV ? &segv_wish : &bus_wish;
}

static struct sigaction program_action(int number)
{
	return *__atomic_load_n(&wish_for(number)->current, __ATOMIC_ACQUIRE);
}

static bool has_handler(const struct sigaction *action)
{
	return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static void on_fault(int number, siginfo_t *info, void *context);

static int adopt(int number, const struct sigaction *action)
{
	struct wish *wish = wish_for(number);
	struct sigaction *kept =
		&wish->actions[__atomic_fetch_add(&wish->count, 1, __ATOMIC_RELAXED) %
			       KEPT_ACTIONS];
	struct sigaction ours = *action;

	*kept = *action;
	__atomic_store_n(&wish->current, kept, __ATOMIC_RELEASE);
	ours.sa_sigaction = on_fault;
	ours.sa_flags &= ~SA_RESETHAND;
	ours.sa_flags |= has_handler(action) ? SA_SIGINFO : SA_SIGINFO | SA_RESTART;
	return real_sigaction(number, &ours, NULL);
}

/* A fault happens again on return, and is fatal even if ignored. */
static void act_by_default(int number, const struct sigaction *action, bool was_sent)
{
	if (was_sent && action->sa_handler == SIG_IGN)
		return;
	real_sigaction(number, action, NULL);
	if (was_sent)
		raise(number);
}

static void pass_on(int number, siginfo_t *info, void *context)
{
	struct sigaction action = program_action(number), reset = action;

	if (!has_handler(&action)) {
		act_by_default(number, &action, info->si_code <= 0);
		return;
	}
	reset.sa_handler = SIG_DFL;
	if (action.sa_flags & SA_RESETHAND)
		adopt(number, &reset);
	if (action.sa_flags & SA_SIGINFO)
		action.sa_sigaction(number, info, context);
	else
		action.sa_handler(number);
}

static bool leave_short_copy(ucontext_t *context)
{
#ifdef STP_SHORT_COPY
	extern const struct stp_fixup first[] __asm__("__start_stp_fixups")
		__attribute__((weak, visibility("hidden")));
	extern const struct stp_fixup end[] __asm__("__stop_stp_fixups")
		__attribute__((weak, visibility("hidden")));
	greg_t *place = &context->uc_mcontext.gregs[REG_RIP];

	for (const struct stp_fixup *fixup = first; fixup != end; fixup++) {
		if (*place < (greg_t)&fixup->start + fixup->start ||
		    *place >= (greg_t)&fixup->end + fixup->end)
			continue;
		*place = (greg_t)&fixup->way_out + fixup->way_out;
		return true;
	}
#endif
	(void)context;
	return false;
}

static void on_fault(int number, siginfo_t *info, void *context)
{
	if (info->si_code > 0 && leave_short_copy(context))
		return;
	if (escape && info->si_code > 0) {
		stp_fault_mask_restore(context);
		land_at(*escape);
	}
	if (!stp_fault_seems_blocked(number))
		pass_on(number, info, context);
	else if (info->si_code > 0)
		act_by_default(number, &(struct sigaction){ .sa_handler = SIG_DFL }, false);
	else
		stp_fault_keep_pending(info, context);
}

static int sigaction_behind_guard(int number, const struct sigaction *action,
				  struct sigaction *earlier)
{
	struct sigaction before = program_action(number);

	/* The child of vfork() has handlers of its own, but our memory. */
	if (getpid() != own_process)
		return real_sigaction(number, action, earlier);
	if (action && adopt(number, action))
		return -1;
	if (earlier)
		*earlier = before;
	return 0;
}

static void note_own_process(void)
{
	own_process = getpid();
}

static void stand_before(int number)
{
	struct sigaction action = {};

	real_sigaction(number, NULL, &action);
	adopt(number, &action);
}

static void install(void)
{
	__typeof__(&stp_preload_divert_faults) divert =
		dlsym(RTLD_DEFAULT, "stp_preload_divert_faults");

	note_own_process();
	pthread_atfork(NULL, NULL, note_own_process);
	stp_fault_mask_install();
	real_sigaction = divert ? divert(NULL) : sigaction;
	stand_before(SIGSEGV);
	stand_before(SIGBUS);
	if (divert)
		divert(sigaction_behind_guard);
}

void stp_guard_install(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, install);
}

#define GUARDED(statement)                               \
	do {                                             \
		landing here;                            \
                                                         \
		if (set_landing(here)) {                 \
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

int stp_guarded_memcpy(void *to, const void *from, size_t size)
{
	GUARDED(memcpy(to, from, size));
}

int stp_guarded_call(void (*function)(void *argument), void *argument)
{
	GUARDED(function(argument));
}

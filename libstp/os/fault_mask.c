// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fault_mask.h"

#include <dlfcn.h>
#include <unistd.h>

#include "fault_hook.h"

#define BIT_OF(number) (1U << (number))
#define BOTH	       (BIT_OF(SIGSEGV) | BIT_OF(SIGBUS))

__thread bool stp_faults_are_unblocked;

/* Until a thread is found to use the device with a fault blocked, its mask is left as it is set. */
static __thread struct {
	bool uses_device;
	bool is_pretending;
	u32 seem_blocked;
} this_thread __attribute__((tls_model("initial-exec")));

static stp_sigmask_function real_sigmask;

static u32 faults_in(const sigset_t *mask)
{
	return (sigismember(mask, SIGSEGV) ? BIT_OF(SIGSEGV) : 0) |
	       (sigismember(mask, SIGBUS) ? BIT_OF(SIGBUS) : 0);
}

static void add_faults(sigset_t *mask, u32 faults)
{
	if (faults & BIT_OF(SIGSEGV))
		sigaddset(mask, SIGSEGV);
	if (faults & BIT_OF(SIGBUS))
		sigaddset(mask, SIGBUS);
}

static void really_change(int how, u32 faults)
{
	sigset_t mask;

	sigemptyset(&mask);
	add_faults(&mask, faults);
	real_sigmask(how, &mask, NULL);
}

STP_COLD void stp_faults_unblock_now(void)
{
	sigset_t mask;

	real_sigmask(SIG_BLOCK, NULL, &mask);
	this_thread.uses_device = true;
	stp_faults_are_unblocked = true;
	if (!faults_in(&mask))
		return;
	this_thread.is_pretending = true;
	this_thread.seem_blocked |= faults_in(&mask);
	really_change(SIG_UNBLOCK, BOTH);
}

static int pretend(int how, const sigset_t *mask, sigset_t *earlier)
{
	u32 before = this_thread.seem_blocked, named = mask ? faults_in(mask) : 0;
	sigset_t others;
	int error;

	if (mask && how != SIG_UNBLOCK) {
		others = *mask;
		sigdelset(&others, SIGSEGV);
		sigdelset(&others, SIGBUS);
		mask = &others;
	}
	/* First, since the call may let in a signal that is pending. */
	if (mask && how == SIG_SETMASK)
		this_thread.seem_blocked = named;
	else if (how == SIG_BLOCK)
		this_thread.seem_blocked |= named;
	else if (how == SIG_UNBLOCK)
		this_thread.seem_blocked &= ~named;
	error = real_sigmask(how, mask, earlier);
	if (!error && earlier)
		add_faults(earlier, before);
	return error;
}

static int change(int how, const sigset_t *mask, sigset_t *earlier)
{
	if (this_thread.is_pretending)
		return pretend(how, mask, earlier);
	if (mask && how != SIG_UNBLOCK && faults_in(mask))
		stp_faults_are_unblocked = false;
	else if (mask && how == SIG_SETMASK)
		stp_faults_are_unblocked = this_thread.uses_device;
	return real_sigmask(how, mask, earlier);
}

static void restoring(const sigset_t *mask)
{
	this_thread.seem_blocked = 0;
	if (faults_in(mask))
		stp_faults_are_unblocked = false;
}

void stp_fault_mask_install(void)
{
	static const struct stp_mask_diversion diversion = { change, restoring };
	__typeof__(&stp_preload_divert_masks) divert =
		dlsym(RTLD_DEFAULT, "stp_preload_divert_masks");

	real_sigmask = divert ? divert(NULL) : pthread_sigmask;
	if (divert)
		divert(&diversion);
}

bool stp_fault_seems_blocked(int number)
{
	return this_thread.seem_blocked & BIT_OF(number);
}

void stp_fault_keep_pending(const siginfo_t *info, ucontext_t *interrupted)
{
	really_change(SIG_BLOCK, BIT_OF(info->si_signo));
	sigaddset(&interrupted->uc_sigmask, info->si_signo);
	stp_faults_are_unblocked = false;
	if (info->si_code == SI_TKILL)
		raise(info->si_signo);
	else
		kill(getpid(), info->si_signo);
}

void stp_fault_mask_restore(const ucontext_t *interrupted)
{
	real_sigmask(SIG_SETMASK, &interrupted->uc_sigmask, NULL);
}

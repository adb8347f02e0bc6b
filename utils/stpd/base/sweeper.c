// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sweeper.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime_dir.h"

static pid_t sweeper;

/* The signal comes after the parent's descriptors have closed, so its directory is unlocked. */
static _Noreturn void sweep_after(pid_t parent)
{
	sigset_t death;

	closefrom(0);
	prctl(PR_SET_NAME, "stpd-sweeper");
	sigemptyset(&death);
	sigaddset(&death, SIGHUP);
	sigprocmask(SIG_BLOCK, &death, NULL);
	prctl(PR_SET_PDEATHSIG, SIGHUP);
	while (getppid() == parent)
		sigwaitinfo(&death, NULL);
	runtime_dirs_sweep();
	_exit(0);
}

void sweeper_start(void)
{
	pid_t self = getpid();

	sweeper = fork();
	if (!sweeper)
		sweep_after(self);
}

void sweeper_stop(void)
{
	if (sweeper > 0 && !kill(sweeper, SIGKILL))
		waitpid(sweeper, NULL, 0);
}

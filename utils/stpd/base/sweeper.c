// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sweeper.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime_dir.h"

/* A program may be half way through the files, and finds the next stpd's with its next path. */
#define GRACE_SECONDS 1

static pid_t sweeper;

static _Noreturn void sweep_after(pid_t parent, int lock)
{
	sigset_t death;

	dup2(lock, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	prctl(PR_SET_NAME, "stpd-sweeper");
	sigemptyset(&death);
	sigaddset(&death, SIGHUP);
	sigprocmask(SIG_BLOCK, &death, NULL);
	prctl(PR_SET_PDEATHSIG, SIGHUP);
	while (getppid() == parent)
		sigwaitinfo(&death, NULL);
	sleep(GRACE_SECONDS);
	close(STDIN_FILENO);
	runtime_dirs_sweep();
	_exit(0);
}

void sweeper_start(int lock)
{
	pid_t self = getpid();

	sweeper = fork();
	if (!sweeper)
		sweep_after(self, lock);
}

void sweeper_stop(void)
{
	if (sweeper > 0 && !kill(sweeper, SIGKILL))
		waitpid(sweeper, NULL, 0);
}

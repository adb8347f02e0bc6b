// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "loop.h"

static int null_fd;

static void reset_signals(void)
{
	sigset_t none;

	for (int number = 1; number < NSIG; number++)
		(void)signal(number, number == SIGPIPE || number == SIGXFSZ ? SIG_IGN : SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static void raise_limit(int resource)
{
	struct rlimit limit;

	if (!getrlimit(resource, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(resource, &limit);
	}
}

int process_reset(void)
{
	static const int limits[] = { RLIMIT_AS,     RLIMIT_CPU,   RLIMIT_DATA,	 RLIMIT_FSIZE,
				      RLIMIT_NOFILE, RLIMIT_NPROC, RLIMIT_RTTIME };

	closefrom(STDERR_FILENO + 1);
	reset_signals();
	umask(022);
	for (size_t i = 0; i < STP_ARRAY_SIZE(limits); i++)
		raise_limit(limits[i]);

	/* This fills any standard stream that is closed, so that no socket can land there. */
	do
		null_fd = open("/dev/null", O_RDWR);
	while (null_fd >= 0 && null_fd <= STDERR_FILENO);
	return null_fd < 0 || chdir("/") ? -errno : 0;
}

int process_detach(void)
{
	pid_t child = fork();

	if (child < 0)
		return -errno;
	if (child)
		_exit(0);
	setsid();
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null_fd, fd);
	return 0;
}

static void signal_ready(struct watch *watch)
{
	(void)watch;
	loop_stop();
}

int process_stop_on_signals(void)
{
	static struct watch signals = { .ready = signal_ready };
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGHUP);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigprocmask(SIG_BLOCK, &set, NULL);
	signals.fd = signalfd(-1, &set, SFD_CLOEXEC);
	return signals.fd < 0 ? -errno : watch_start(&signals, EPOLLIN);
}

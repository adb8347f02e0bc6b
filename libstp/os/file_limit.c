// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "file_limit.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

size_t stp_file_size_within_limit(size_t wanted)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur > wanted ? wanted : limit.rlim_cur;
}

void stp_write_signals_mute(struct stp_muted_signals *muted)
{
	sigset_t both;

	sigemptyset(&both);
	sigaddset(&both, SIGXFSZ);
	sigaddset(&both, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &both, &muted->mask);
	sigpending(&muted->pending);
}

void stp_write_signals_unmute(const struct stp_muted_signals *muted, int error)
{
	int number = error == EFBIG ? SIGXFSZ : SIGPIPE, saved_errno = errno;
	sigset_t raised;

	sigemptyset(&raised);
	sigaddset(&raised, number);
	/* Not sigtimedwait(), which is a cancellation point. */
	if ((error == EFBIG || error == EPIPE) && !sigismember(&muted->pending, number))
		syscall(SYS_rt_sigtimedwait, &raised, NULL, &(struct timespec){ 0 }, NSIG / 8);
	pthread_sigmask(SIG_SETMASK, &muted->mask, NULL);
	errno = saved_errno;
}

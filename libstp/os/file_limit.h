/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* RLIMIT_FSIZE, which covers memfds too, and kills a process that exceeds it with SIGXFSZ. */
#ifndef STP_OS_FILE_LIMIT_H
#define STP_OS_FILE_LIMIT_H

#include <signal.h>
#include <stddef.h>

/* The greatest size, up to `wanted`, that this process may give a file. */
size_t stp_file_size_within_limit(size_t wanted);

struct stp_muted_signals {
	sigset_t mask;
	sigset_t pending;
};

/*
 * Between these two a call on a file fails with EFBIG or EPIPE, and the program sees no SIGXFSZ or
 * SIGPIPE. `error` is that call's errno, or zero. errno is kept.
 */
void stp_write_signals_mute(struct stp_muted_signals *muted);
void stp_write_signals_unmute(const struct stp_muted_signals *muted, int error);

#endif

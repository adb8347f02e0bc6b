// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "private_fds.h"

#include <unistd.h>

#include "libstp/core/base.h"
#include "libstp/os/cancel.h"

/* Linux's default for fs.nr_open. Any above it only wait for exec. */
#define MAX_FDS (1 << 20)

static u64 marks[MAX_FDS / 64];

int stp_private_fd(int fd)
{
	if (fd >= 0 && fd < MAX_FDS)
		__atomic_fetch_or(&marks[fd / 64], 1ULL << fd % 64, __ATOMIC_RELAXED);
	return fd;
}

void stp_private_fd_close(int fd)
{
	STP_NO_CANCEL;

	if (fd < 0)
		return;
	if (fd < MAX_FDS)
		__atomic_fetch_and(&marks[fd / 64], ~(1ULL << fd % 64), __ATOMIC_RELAXED);
	close(fd);
}

void stp_private_fds_close_all(void)
{
	for (int word = 0; word < MAX_FDS / 64; word++)
		while (marks[word])
			stp_private_fd_close(word * 64 + __builtin_ctzll(marks[word]));
}

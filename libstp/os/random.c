// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "random.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>
#include <unistd.h>

#include "cancel.h"

/* Seccomp profiles that are older than getrandom() refuse it. */
int stp_random_fill(void *bytes, size_t size)
{
	STP_NO_CANCEL;
	int error, fd;

	if (TEMP_FAILURE_RETRY(getrandom(bytes, size, 0)) >= 0)
		return 0;
	error = -errno;
	fd = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error;
	if (read(fd, bytes, size) == (ssize_t)size)
		error = 0;
	close(fd);
	return error;
}

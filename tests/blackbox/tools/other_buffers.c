// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Preloaded, it shows a program the sockets of a machine whose rmem_max and wmem_max differ. */
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((visibility("default"))) int getsockopt(int fd, int level, int name, void *value,
						      socklen_t *length)
{
	const char *cap = getenv(name == SO_RCVBUF ? "RMEM_MAX" : "WMEM_MAX");
	int result = (int)syscall(SYS_getsockopt, fd, level, name, value, length);

	if (!result && cap && level == SOL_SOCKET && (name == SO_RCVBUF || name == SO_SNDBUF))
		*(int *)value = 2 * (int)strtol(cap, NULL, 10);
	return result;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "libstp/os/loop_socket.h"

#include <errno.h>
#include <limits.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "libstp/os/fds.h"

int stp_loop_socket(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct sockaddr *name = (struct sockaddr *)&address;
	socklen_t length = sizeof(address);
	int largest = INT_MAX;
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	/* Binding the bare family makes the kernel choose an abstract name. */
	if (bind(fd, name, sizeof(address.sun_family)) || getsockname(fd, name, &length) ||
	    connect(fd, name, length) ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &largest, sizeof(largest)))
		return stp_close_failed(fd);

	/* Anybody could send to that name until it was connected. */
	while (recv(fd, NULL, 0, MSG_DONTWAIT) >= 0)
		;
	return fd;
}

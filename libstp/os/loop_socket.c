// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "libstp/os/loop_socket.h"

#include <errno.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "libstp/os/cancel.h"
#include "libstp/os/fds.h"

/* The kernel doubles it, and charges about 768 bytes for a short datagram. */
#define SEND_BUFFER 6144

int stp_loop_socket(void)
{
	STP_NO_CANCEL;
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct sockaddr *name = (struct sockaddr *)&address;
	socklen_t length = sizeof(address);
	int size = SEND_BUFFER;
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	/* Binding the bare family makes the kernel choose an abstract name. */
	if (bind(fd, name, sizeof(address.sun_family)) || getsockname(fd, name, &length) ||
	    connect(fd, name, length) || setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof(size)))
		return stp_close_failed(fd);

	/* Anybody could send to that name until it was connected. */
	while (recv(fd, NULL, 0, MSG_DONTWAIT) >= 0)
		;
	return stp_fd_avoid_stdio(fd);
}

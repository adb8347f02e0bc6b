// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sending_socket.h"

#include <errno.h>

#include "address.h"
#include "libstp/os/private_fds.h"

int stp_sending_socket_open(int *home, bool is_ipv4)
{
	int never_fragment = IP_PMTUDISC_PROBE, size = STP_SOCKET_BUFFER, none = 0;
	bool locked = stp_private_fds_lock();
	int error = stp_private_fd(
		home, socket(is_ipv4 ? AF_INET : AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0));

	stp_private_fds_unlock(locked);
	if (error)
		return error;
	setsockopt(*home, SOL_SOCKET, SO_SNDBUF, &size, sizeof(size));
	setsockopt(*home, SOL_SOCKET, SO_RCVBUF, &none, sizeof(none));
	/* gVisor has no such mode. Its earlier releases pretend to. */
	if (!setsockopt(*home, is_ipv4 ? IPPROTO_IP : IPPROTO_IPV6,
			is_ipv4 ? IP_MTU_DISCOVER : IPV6_MTU_DISCOVER, &never_fragment,
			sizeof(never_fragment)) ||
	    errno == EOPNOTSUPP)
		return 0;
	error = -errno;
	stp_private_fd_close(home);
	return error;
}

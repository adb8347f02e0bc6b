/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What both ends of the UDP path ask of a socket. */
#ifndef STP_USER_UDP_ADDRESS_H
#define STP_USER_UDP_ADDRESS_H

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libstp/os/sockaddr.h"

/* Asked for in each direction; net.core.rmem_max and wmem_max may allow less. */
#define STP_SOCKET_BUFFER (16 << 20)

/* Not libc's: those are cancellation points, and the engine calls these with its lock held. */
static inline ssize_t stp_sys_recvmsg(int socket, struct msghdr *message, int flags)
{
	return syscall(SYS_recvmsg, socket, message, flags);
}

static inline ssize_t stp_sys_sendmsg(int socket, const struct msghdr *message, int flags)
{
	return syscall(SYS_sendmsg, socket, message, flags);
}

#endif

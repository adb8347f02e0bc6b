// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The calls by which the RDMA libraries talk to a kernel. */
#include <stdarg.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "hook.h"
#include "netlink.h"
#include "nodes.h"

EARLY_NEXT(write)
EARLY_NEXT(ioctl)
EARLY_NEXT(socket)
EARLY_NEXT(send)
EARLY_NEXT(sendto)
EARLY_NEXT(sendmsg)
EARLY_NEXT(recv)
EARLY_NEXT(recvfrom)
EARLY_NEXT(recvmsg)

EXPORT ssize_t write(int fd, const void *buffer, size_t size)
{
	ssize_t result = next_write()(fd, buffer, size);

	return likely(result >= 0) ? result : node_write(fd, buffer, size);
}

EXPORT int ioctl(int fd, unsigned long request, ...)
{
	void *argument;
	va_list rest;
	int result;

	va_start(rest, request);
	argument = va_arg(rest, void *);
	va_end(rest);
	result = next_ioctl()(fd, request, argument);
	return likely(result != -1) ? result : node_ioctl(fd, request, argument);
}

EXPORT int socket(int domain, int type, int protocol)
{
	int fd = next_socket()(domain, type, protocol);

	return likely(fd >= 0) ? fd : netlink_stand_in(domain, type, protocol);
}

/* Returns what the send should. Its success shows that the bytes can be read. */
static ssize_t after_send(int fd, const struct iovec *parts, size_t num_parts, ssize_t sent)
{
	if (likely(sent < NLMSG_HDRLEN || !netlink_resembles_request(parts, sent)))
		return sent;
	return netlink_note_request(fd, parts, num_parts) ? sent : -1;
}

EXPORT ssize_t send(int fd, const void *buffer, size_t size, int flags)
{
	return after_send(fd, &(struct iovec){ (void *)buffer, size }, 1,
			  next_send()(fd, buffer, size, flags));
}

EXPORT ssize_t sendto(int fd, const void *buffer, size_t size, int flags, __CONST_SOCKADDR_ARG to,
		      socklen_t to_size)
{
	return after_send(fd, &(struct iovec){ (void *)buffer, size }, 1,
			  next_sendto()(fd, buffer, size, flags, to, to_size));
}

EXPORT ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
	ssize_t sent = next_sendmsg()(fd, message, flags);

	return sent < 0 ? sent : after_send(fd, message->msg_iov, message->msg_iovlen, sent);
}

static ssize_t receive_answer(int fd, void *buffer, size_t size, int flags, void *from,
			      socklen_t *from_size)
{
	struct msghdr message = { .msg_name = from,
				  .msg_namelen = from ? *from_size : 0,
				  .msg_iov = &(struct iovec){ buffer, size },
				  .msg_iovlen = 1 };
	ssize_t received = netlink_receive(fd, &message, flags);

	if (from && received >= 0)
		*from_size = message.msg_namelen;
	return received;
}

EXPORT ssize_t recv(int fd, void *buffer, size_t size, int flags)
{
	return netlink_has_answer(fd) ? receive_answer(fd, buffer, size, flags, NULL, NULL)
				      : next_recv()(fd, buffer, size, flags);
}

EXPORT ssize_t recvfrom(int fd, void *buffer, size_t size, int flags, __SOCKADDR_ARG from,
			socklen_t *from_size)
{
	return netlink_has_answer(fd)
		       ? receive_answer(fd, buffer, size, flags, from.__sockaddr__, from_size)
		       : next_recvfrom()(fd, buffer, size, flags, from, from_size);
}

EXPORT ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
	return netlink_has_answer(fd) ? netlink_receive(fd, message, flags)
				      : next_recvmsg()(fd, message, flags);
}

/* What a fortified program calls. libc's own ends it if the buffer is too small. */
EXPORT ssize_t __recv_chk(int fd, void *buffer, size_t size, size_t room, int flags);
EXPORT ssize_t __recvfrom_chk(int fd, void *buffer, size_t size, size_t room, int flags,
			      struct sockaddr *from, socklen_t *from_size);

ssize_t __recv_chk(int fd, void *buffer, size_t size, size_t room, int flags)
{
	return size <= room ? recv(fd, buffer, size, flags)
			    : NEXT(__recv_chk)(fd, buffer, size, room, flags);
}

ssize_t __recvfrom_chk(int fd, void *buffer, size_t size, size_t room, int flags,
		       struct sockaddr *from, socklen_t *from_size)
{
	return size <= room ? recvfrom(fd, buffer, size, flags, from, from_size)
			    : NEXT(__recvfrom_chk)(fd, buffer, size, room, flags, from, from_size);
}

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * RDMA netlink, by which the libraries list devices and the `rdma` tool inspects them. Every
 * request goes to the kernel, through a routing socket if it has no RDMA. Our answer then takes the
 * place of its refusal, or goes ahead of its list, since most programs take the first device.
 * These functions keep errno unless they fail.
 */
#ifndef STP_PRELOAD_NETLINK_H
#define STP_PRELOAD_NETLINK_H

#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <string.h>
#include <sys/socket.h>

#include "libstp/engine/base/base.h"

/* The answer that this thread has asked for and not yet read to its end. */
struct netlink_answer {
	u8 *messages; /* NULL if there is none */
	size_t size, delivered;
	bool kernel_follows;
	int socket;
	ino_t identity;
};

extern __thread struct netlink_answer netlink_answer __attribute__((tls_model("initial-exec")));

/* Follows a socket() that failed. Returns a stand-in, or -1 with errno. */
int netlink_stand_in(int domain, int type, int protocol);

/* Judges by the bytes alone, with no system call. */
static inline bool netlink_resembles_request(const struct iovec *first, size_t sent)
{
	struct nlmsghdr header;

	if (first->iov_len < sizeof(header))
		return false;
	memcpy(&header, first->iov_base, sizeof(header));
	return RDMA_NL_GET_CLIENT(header.nlmsg_type) == RDMA_NL_NLDEV &&
	       header.nlmsg_len >= sizeof(header) && header.nlmsg_len <= sent;
}

/* Follows the sending of what resembles one. Returns false, with errno, if it is to fail. */
bool netlink_note_request(int socket, const struct iovec *parts, size_t num_parts);

static inline bool netlink_has_answer(int socket)
{
	return unlikely(netlink_answer.messages) && socket == netlink_answer.socket;
}

/* Stands in for recvmsg() while there is an answer. */
ssize_t netlink_receive(int socket, struct msghdr *message, int flags);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Where the kernel has RDMA of its own, the libraries list the devices over netlink and never look
 * in sysfs. This puts ours first in that list, since most programs take the first. Both functions
 * keep errno unless they fail.
 */
#ifndef STP_PRELOAD_DEVICE_LIST_H
#define STP_PRELOAD_DEVICE_LIST_H

#include <sys/socket.h>

#include "libstp/engine/base/base.h"

/* The list that this thread has asked for and not yet read to its end. */
struct device_list {
	bool is_open;
	bool owes_ours;
	int socket;
	ino_t identity;
	u32 sequence, port;
};

extern __thread struct device_list device_list __attribute__((tls_model("initial-exec")));

/* Follows a sendmsg() to a netlink address. Returns false, with errno, if it is to fail. */
bool device_list_note_request(int socket, const struct msghdr *message);

/* Stands in for recvmsg() while a list is open. */
ssize_t device_list_receive(int socket, struct msghdr *message, int flags);

#endif

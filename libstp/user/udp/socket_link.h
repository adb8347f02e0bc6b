/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One sending socket, as a link. */
#ifndef STP_USER_UDP_SOCKET_LINK_H
#define STP_USER_UDP_SOCKET_LINK_H

#include "sender.h"

struct stp_socket_link {
	struct stp_link link;
	struct stp_sender *sender;
	int fd;
	bool is_ipv4;
	bool can_segment;
	u16 port;
	u32 users;
	u32 buffer_size;
	u32 queued; /* as last seen */
	u32 credit; /* bytes that can surely be sent before the queue need be looked at again */
};

int stp_socket_link_open(struct stp_sender *sender, bool is_ipv4, struct stp_socket_link **socket);
void stp_socket_link_close(struct stp_socket_link *socket);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One source port, as a link. */
#ifndef STP_USER_UDP_SOCKET_LINK_H
#define STP_USER_UDP_SOCKET_LINK_H

#include "connected.h"
#include "sender.h"

struct stp_socket_link {
	struct stp_link link;
	struct stp_sender *sender;
	int fd;
	struct stp_connected connected;
	bool has_sent; /* since the queue was last found empty */
	bool has_sent_connected;
	bool is_ipv4;
	bool can_segment;
	u16 port;
	u32 users;
	u32 buffer_size;
	u32 queued; /* as last seen */
	u32 credit; /* bytes that can surely be sent before the queue need be looked at again */
};

int stp_socket_link_open(struct stp_sender *sender, bool is_ipv4, struct stp_socket_link **socket);

/* Makes a stream between these ends cheaper to send, where that can be done. */
void stp_socket_link_connect(struct stp_socket_link *socket, const struct stp_origin *ends);

void stp_socket_link_close(struct stp_socket_link *socket);

#endif

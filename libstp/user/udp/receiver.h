/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Feeds an engine from its member of the port's socket group. */
#ifndef STP_USER_UDP_RECEIVER_H
#define STP_USER_UDP_RECEIVER_H

#include "libstp/engine/peer/peers.h"
#include "listener.h"

struct stp_port_state;

struct stp_receiver {
	struct stp_peers *peers;
	int fd; /* -1 where there is no UDP port */
	u16 port;
	bool is_relayed;		    /* so `fd` brings what stpd forwards */
	const struct stp_port_state *scope; /* NULL unless only some interfaces were chosen */
	u32 socket_drops;
	u32 copy_only; /* datagrams to take before placing one is tried again */
	union {
		struct iovec relayed_iov[1 + STP_RUN_SPANS];
		struct {
			struct iovec relay_header;
			struct iovec iov[STP_RUN_SPANS];
		};
	};
	u8 staging[STP_MAX_DATAGRAM];
};

/*
 * Asks for a socket buffer of `size` bytes, or with zero for the default. Returns how much payload
 * the socket can then really hold, in datagrams that are full.
 */
u32 stp_receiver_reserve(int fd, u32 size);

/* Takes over `fd`. */
void stp_receiver_init(struct stp_receiver *receiver, struct stp_peers *peers, int fd, u16 port);

/* Gives the engine one datagram. Returns false if there was none. */
bool stp_receiver_poll(struct stp_receiver *receiver);

/* The same for all that are waiting. It returns even if more keep coming. */
void stp_receiver_drain(struct stp_receiver *receiver);

#endif

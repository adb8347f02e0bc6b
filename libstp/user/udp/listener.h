/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The receiving end of a RoCEv2 port, for contexts and stpd alike. */
#ifndef STP_USER_UDP_LISTENER_H
#define STP_USER_UDP_LISTENER_H

#include <sys/uio.h>

#include "libstp/engine/wire/icrc.h"

#define STP_MAX_DATAGRAM 65536

/* What one receive brought: with offload, several packets of `segment_size` and a shorter last. */
struct stp_datagram {
	struct stp_flow flow;
	u32 ifindex; /* where it came in */
	u32 length;
	u32 segment_size;
	u32 socket_drops; /* the socket's running total */
};

/*
 * Returns an unbound, non-blocking socket for both IP versions (IPv4 alone where there is no
 * IPv6) with every option that stp_listener_receive() relies on, or a negative errno.
 */
int stp_listener_socket(void);

/* Binds such a socket to `port` on every address. Returns 0 or a negative errno. */
int stp_listener_bind(int socket, u16 port);

/* Whether to receive the multicast groups that other sockets have joined. Off at first. */
void stp_listener_take_multicast(int socket, bool on);

/* Whether to fill in the hop limit, which only UD needs. Off at first. */
void stp_listener_report_headers(int socket, bool on);

/* Never blocks. `length` is the whole datagram's, even past `iov`. Returns 0 or a negative errno.
 */
int stp_listener_receive(int socket, u16 port, struct iovec *iov, size_t iov_count, int flags,
			 struct stp_datagram *datagram);

/* The two ends of a SOCK_SEQPACKET pair by which stpd passes on what it has received. */
int stp_listener_relay(int socket, const u8 *bytes, const struct stp_datagram *datagram);

/* As stp_listener_receive(), but it takes the first entry of `iov` for its own use. */
int stp_listener_receive_relayed(int socket, struct iovec *iov, size_t iov_count, int flags,
				 struct stp_datagram *datagram);

#endif

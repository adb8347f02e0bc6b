/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A connected socket spares the kernel a route lookup for each send. It numbers its IPv4 packets as
 * it likes, so it can carry a stream, but nothing with an ICRC. It shares the port of an
 * unconnected socket, so that the network sees one flow whichever of the two sends.
 */
#ifndef STP_USER_UDP_CONNECTED_H
#define STP_USER_UDP_CONNECTED_H

#include "libstp/engine/wire/icrc.h"
#include "libstp/engine/wire/packet.h"

struct stp_connected {
	int fd; /* -1 if there is none */
	struct stp_origin ends;
};

/* `flow` has the source port of the socket `unconnected`. Returns 0 or a negative errno. */
int stp_connected_open(struct stp_connected *connected, int unconnected,
		       const struct stp_flow *flow);

/* Whether it leads between these ends, and has taken on their traffic class and hop limit. */
bool stp_connected_serves(struct stp_connected *connected, const struct stp_origin *ends);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The client's end of a connection to stpd. Failures are a negative errno. */
#ifndef STP_CONTROL_CLIENT_H
#define STP_CONTROL_CLIENT_H

#include <sys/socket.h>
#include <sys/un.h>

#include "libstp/control/messages.h"
#include "libstp/os/fds.h"

/* Fills in the abstract address of this user's stpd for a UDP port, and returns its length. */
socklen_t stp_control_address(u16 udp_port, struct sockaddr_un *address);

/* Returns the process at the other end (zero if it is not visible), or -EPERM for another user's.
 */
pid_t stp_control_peer(int socket);

/*
 * Connects to this user's stpd if one is running, and fails with ECONNREFUSED if none is.
 * Returns a close-on-exec socket.
 */
int stp_control_connect(const struct stp_settings *settings);

/* The same, but starts stpd if need be, and prints why if that fails. */
int stp_control_start(const struct stp_settings *settings);

/* Says in words why a connection could not be made. */
const char *stp_control_explain(int error);

/*
 * Sends a request, filling in its version, and waits for the reply; the reply's own error is
 * returned too. `send` and `received` may be NULL. The caller owns what was received, which is
 * nothing after a failure. One call at a time on a socket.
 */
int stp_control_call(int socket, struct stp_request *request, const struct stp_fds *send,
		     struct stp_reply *reply, struct stp_fds *received);

#endif

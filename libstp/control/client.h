/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The client's end of a connection to stpd. Failures are a negative errno. */
#ifndef STP_CONTROL_CLIENT_H
#define STP_CONTROL_CLIENT_H

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "libstp/control/messages.h"
#include "libstp/os/fds.h"

/* Fills in the abstract address of this user's stpd for a UDP port, and returns its length. */
socklen_t stp_control_address(u16 udp_port, struct sockaddr_un *address);

/* Tells who is at the other end. The process is zero if it is not visible. */
int stp_control_peer(int socket, struct ucred *peer);

/*
 * Connects to root's stpd if that takes the settings' key, or else to this user's. Fails with
 * ECONNREFUSED if none is running. Returns a close-on-exec socket.
 */
int stp_control_connect(const struct stp_settings *settings);

/* The same, but starts stpd if need be, and prints why if that fails. */
int stp_control_start(const struct stp_settings *settings);

/* Starts and calls, again if stpd dies meanwhile. Returns the socket, and prints any failure. */
int stp_control_ask(const struct stp_settings *settings, struct stp_request *request,
		    const struct stp_fds *send, struct stp_reply *reply);

/* A call is made this many times at most, if each stpd in turn dies before it answers. */
#define STP_CONTROL_TRIES 64

static inline bool stp_control_is_lost(int error)
{
	return error == -ECONNRESET || error == -EPIPE;
}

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

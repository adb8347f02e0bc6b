/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The client's end of a connection to stpd. Failures are a negative errno. */
#ifndef STP_CONTROL_CLIENT_H
#define STP_CONTROL_CLIENT_H

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "libstp/control/messages.h"
#include "libstp/os/fds.h"

enum stp_server {
	STP_DAEMON,
	STP_MIRROR, /* serves only INSTANCE, with a tree among the caller's own files */
};

/* Fills in the abstract address of this user's stpd for a UDP port, and returns its length. */
socklen_t stp_control_address(u16 udp_port, struct sockaddr_un *address);
socklen_t stp_server_address(enum stp_server server, const struct stp_settings *settings,
			     struct sockaddr_un *address);

/* Tells who is at the other end. The process is zero if it is not visible. */
int stp_control_peer(int socket, struct ucred *peer);

/*
 * Connects to root's stpd if that takes the settings' key, or else to this user's. Fails with
 * ECONNREFUSED if none is running. Returns a close-on-exec socket.
 */
int stp_control_connect(const struct stp_settings *settings);

/* Connects to this container's mirror of the interfaces in the settings. */
int stp_mirror_connect(const struct stp_settings *settings);

/* As stp_control_connect(), but starts stpd if need be, and prints why if that fails. */
int stp_control_start(const struct stp_settings *settings);

/*
 * Starts the server and asks for INSTANCE, again if it dies meanwhile. `pidfd` may be NULL.
 * Returns the socket, and prints any failure.
 */
int stp_control_ask_for_tree(enum stp_server server, const struct stp_settings *settings,
			     const struct stp_fds *pidfd, struct stp_reply *reply);

/* It is not if it is another container's or root's, or has been withdrawn. */
bool stp_tree_is_in_reach(const char *tree);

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

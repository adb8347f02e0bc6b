/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A context's tie to stpd, which outlasts any one stpd. Traffic needs none. When stpd dies, the
 * context has the next one started, hands it the store, and resumes with the same QP numbers.
 * Failures are a negative errno.
 */
#ifndef STP_USER_BASE_DAEMON_H
#define STP_USER_BASE_DAEMON_H

#include <pthread.h>

#include "libstp/control/messages.h"
#include "libstp/engine/base/list.h"
#include "libstp/os/fds.h"

struct stp_context;

/* Starts the next stpd on a thread of its own, so that traffic goes on meanwhile. */
struct stp_starter {
	pthread_t thread;
	bool has_thread;
	bool is_done;
	int error;
	int store;
	u64 delay; /* after a failure */
	u64 not_before;
};

struct stp_daemon {
	int page;  /* the context's own */
	int claim; /* keeps its QP numbers from being dealt again */
	int store; /* keeps the UDP sockets and the counters in being; a guest has none */
	uid_t user;
	u32 slot;
	bool is_guest;
	bool has_socket;
	struct stp_list event_sockets; /* to be read once `notifications` has come to its end */
	struct stp_starter starter;
};

void stp_daemon_init(struct stp_daemon *daemon);

/* Opens the context, whose page and doorbell exist, and maps what stpd shares with it. */
int stp_daemon_join(struct stp_context *context, struct stp_reply *reply);
void stp_daemon_leave(struct stp_context *context);

/* As stp_control_call(), with the context locked. It resumes and calls again if stpd has died. */
int stp_context_call(struct stp_context *context, struct stp_request *request,
		     const struct stp_fds *send, struct stp_reply *reply, struct stp_fds *received);

/* Gives `notifications` the next stpd's socket. It does not wait, and returns false until then. */
bool stp_daemon_regain(struct stp_context *context);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A context's tie to stpd, which outlasts any one stpd. Traffic needs none. When stpd dies, the
 * context has the next one started, hands it the store, and resumes with the same QP numbers.
 * Failures are a negative errno.
 */
#ifndef STP_USER_BASE_DAEMON_H
#define STP_USER_BASE_DAEMON_H

#include <pthread.h>
#include <semaphore.h>

#include "libstp/control/messages.h"
#include "libstp/engine/base/list.h"
#include "libstp/os/fds.h"

struct stp_context;

/* Makes the calls that posts, polls and the progress thread need, and must not wait for. */
struct stp_caller {
	pthread_t thread;
	sem_t kicks;
	bool has_thread; /* to be joined */
	bool is_running;
	bool has_work;
	bool stopping;
	struct stp_list wanted_rings; /* by UD QPs */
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
	pthread_mutex_t calls;	       /* recursive, and taken before the context's lock */
	u64 delay;		       /* after a failure to resume */
	u64 not_before;
	u64 missing_ring; /* the context for whose sake a connected QP last got no route */
	struct stp_caller caller;
};

void stp_daemon_init(struct stp_daemon *daemon);

/* Opens the context, whose page and doorbell exist, and maps what stpd shares with it. */
int stp_daemon_join(struct stp_context *context, struct stp_reply *reply);
void stp_daemon_leave(struct stp_context *context);

/*
 * As stp_control_call(). It resumes and calls again if stpd has died. The context is locked before
 * and after but not meanwhile, so this is only for a command or the caller thread, outside the
 * engine. The same holds for the next two.
 */
int stp_context_call(struct stp_context *context, struct stp_request *request,
		     const struct stp_fds *send, struct stp_reply *reply, struct stp_fds *received);

/* Keeps other threads' calls out, until `calls` is unlocked. */
void stp_daemon_lock_calls(struct stp_context *context);

/* Resumes if stpd has died, unless the last try has only just failed. */
int stp_daemon_resume(struct stp_context *context);

/* Whether stpd has died, so that a successor may know more than the port page does. */
bool stp_daemon_is_lost(const struct stp_context *context);

/* Gives `notifications` the next stpd's socket. It does not wait, and returns false until then. */
bool stp_daemon_regain(struct stp_context *context);

/* Has the caller thread look for work. Returns 0 or a negative errno. */
int stp_caller_kick(struct stp_context *context);

/* Without the context's lock. */
void stp_caller_stop(struct stp_context *context);

#endif

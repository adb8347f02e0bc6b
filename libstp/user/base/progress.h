/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Running the engine. Posts, polls and waits run it on the caller's thread. One-sided operations
 * must finish without the program's help, so each context also has a progress thread. waiting.h
 * decides whose turn it is.
 */
#ifndef STP_USER_BASE_PROGRESS_H
#define STP_USER_BASE_PROGRESS_H

#include <semaphore.h>

#include "libstp/os/threads.h"
#include "waiting.h"

struct stp_context;
struct stp_cq;
struct stp_qp;

/* What the program's calls say of the work that it has in hand. */
struct stp_backlog {
	u32 burst; /* posts since the latest poll */
	u32 last_burst;
	u32 events_read;    /* the count of events.h, as last seen */
	u32 grace;	    /* so many more calls may still belong to the latest event */
	bool has_delivered; /* the latest poll brought a completion */
	bool answers;	    /* the program posts straight after such a poll */
};

/* The wait that runs the engine. */
struct stp_waiter {
	struct stp_spin spin;
	u32 events_read;   /* before it began */
	u32 latest_events; /* of those, since the wait before */
	u64 spin_until;
	u32 idle_turns; /* that have brought the program nothing */
	u32 token;	/* by which the preload names the context, or zero */
	u64 woken_at;	/* when the program last read an event. Needs no lock */
};

/* What the scheduler had done with the polling thread when it last renewed its tenure. */
struct stp_poller {
	pthread_t thread;
	u64 run_time;
	long sleeps;
};

struct stp_progress {
	struct stp_waiting waiting;
	struct stp_backlog backlog;
	u32 polls;
	u32 calls;	     /* polls, posts and commands */
	u32 unclocked_polls; /* so many more may do without the exact time */
	u64 clocked_at;
	u64 heard_at;		 /* of the latest datagram, or zero if that was long ago */
	u64 completions_at_poll; /* the engine's count when the latest poll began */
	u32 lock_waiters;

	struct stp_poller poller;
	struct stp_waiter waiter;
	pthread_t thread;
	sem_t started;
	int alarm; /* a timerfd, on which the thread always sleeps */
	u32 waits; /* odd while the thread uses the numbers of descriptors without the lock */
	bool stopping;
};

int stp_progress_start(struct stp_context *context);
void stp_progress_stop(struct stp_context *context);

/* Returns once the thread has let go of the numbers that it was waiting on. Needs no lock. */
void stp_progress_interrupt(struct stp_context *context);

/* Under the lock, after a descriptor has changed: a waiter may be asleep on its old number. */
void stp_progress_dismiss_waiter(struct stp_context *context);

/* Takes the context's lock ahead of a progress thread that is spinning. */
void stp_progress_lock(struct stp_context *context);

/* Bracket a command. Entering fails in the child of a fork. */
bool stp_progress_enter(struct stp_context *context);
void stp_progress_leave(struct stp_context *context);

/* These two fail with -EIO in the child of a fork. */
int stp_progress_post(struct stp_context *context, struct stp_qp *qp);
int stp_progress_arm(struct stp_context *context, struct stp_cq *cq, bool solicited_only);

void stp_progress_poll(struct stp_context *context);

/* Lets the preload make channels through `command_fd`, and lend the threads that wait on them. */
void stp_waiter_open(struct stp_context *context, int command_fd);
void stp_waiter_close(struct stp_context *context);

#endif

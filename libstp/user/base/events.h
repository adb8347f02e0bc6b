/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Completion and asynchronous events, sent to the files that libibverbs reads. */
#ifndef STP_USER_BASE_EVENTS_H
#define STP_USER_BASE_EVENTS_H

#include <pthread.h>

#include "libstp/engine/base/list.h"
#include "libstp/engine/wire/wire.h"
#include "libstp/device.h"

struct stp_context;
struct stp_event_file;
struct stp_wait;

#define STP_MAX_DEFERRED_EVENTS 16

struct stp_events {
	struct stp_event_file *async;
	void *files; /* a search tree of that one and the completion channels */
	struct stp_list full_files;
	int scratch[2];	    /* a pipe, through which events are withdrawn */
	bool has_full_file; /* may be read without the lock */
	u32 num_raised;	    /* of completion events, less those withdrawn */
	u32 num_read;	    /* grows without the lock */

	struct stp_wait *taker; /* may have the next event of its channel, with no pipe between */

	bool is_deferring;
	pthread_mutex_t raising; /* covers the rest, once the thread has left the context's lock */
	u32 num_deferred;
	struct stp_object *deferred[STP_MAX_DEFERRED_EVENTS];
};

static inline bool stp_events_unread(const struct stp_events *events)
{
	return stp_before(stp_read_once(&events->num_read), events->num_raised);
}

/* In the order in which a closing context destroys them. */
enum stp_object_kind {
	STP_OBJECT_QP,
	STP_OBJECT_SRQ,
	STP_OBJECT_CQ,
	STP_OBJECT_PD,
	STP_NUM_OBJECT_KINDS,
};

/* What a handle points to, and what the engine knows as an object's owner. */
struct stp_object {
	struct stp_list node;
	enum stp_object_kind kind;
	u32 place; /* in the context's listing */
	union {
		struct stp_qp *qp;
		struct stp_rq *srq;
		struct stp_cq *cq;
		struct stp_pd *pd;
	};
	u64 element;
	struct stp_event_file *channel; /* or NULL */
	struct stp_event_counts sent;
	struct stp_list waiting_events; /* for room in their files */
};

static inline struct stp_object *stp_object_of(stp_handle handle)
{
	return (struct stp_object *)handle;
}

/* These fail with a negative errno. The first two give the program's descriptor. */
int stp_events_open(struct stp_context *context);
int stp_events_open_channel(struct stp_context *context);
int stp_events_set_channel(struct stp_context *context, struct stp_object *cq, int fd);

/* The program is about to close the channel, which stays for as long as a CQ has it. */
void stp_events_close_channel(struct stp_context *context, int fd);

/*
 * For the progress thread. Completion events wait until it calls one of the other two, which it
 * must before it unlocks. The last returns false if some found no room, and wait for the second.
 */
void stp_events_defer(struct stp_context *context);
void stp_events_stop_deferring(struct stp_context *context);
bool stp_events_unlock_and_raise(struct stp_context *context);

/* The objects must be gone. */
void stp_events_close(struct stp_context *context);

/* Lists the files for which events are waiting, `most` at most. Returns their number. */
unsigned int stp_events_full_files(const struct stp_context *context, int *fds, unsigned int most);

/* Tries again to send the events for which a file had no room. */
void stp_events_retry(struct stp_context *context);

/* The same for one file, from which the program has just read. */
void stp_events_note_read(struct stp_context *context, int fd);

/* The object is going: takes back its unread events, lowers its counts, and lets its channel go. */
void stp_events_withdraw(struct stp_context *context, struct stp_object *object);

#endif

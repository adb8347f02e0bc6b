/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Completion and asynchronous events, sent to the files that libibverbs reads. */
#ifndef STP_USER_BASE_EVENTS_H
#define STP_USER_BASE_EVENTS_H

#include "libstp/engine/base/list.h"
#include "libstp/device.h"

struct stp_context;
struct stp_event_file;

struct stp_events {
	struct stp_event_file *async;
	void *files; /* a search tree of that one and the completion channels */
	struct stp_list full_files;
	bool has_full_file; /* may be read without the lock */
};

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

/* These two fail with a negative errno. */
int stp_events_open(struct stp_context *context);
int stp_events_set_channel(struct stp_context *context, struct stp_object *cq, int fd);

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

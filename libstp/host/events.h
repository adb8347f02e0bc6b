/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Completion and asynchronous events, sent to the files that libibverbs reads. */
#ifndef STP_HOST_EVENTS_H
#define STP_HOST_EVENTS_H

#include "libstp/core/list.h"
#include "libstp/device.h"

struct stp_context;

/* In the order in which a closing context destroys them. */
enum stp_object_kind {
	STP_OBJECT_QP,
	STP_OBJECT_SRQ,
	STP_OBJECT_CQ,
	STP_OBJECT_PD,
	STP_NUM_OBJECT_KINDS,
};

/* What a handle points to, and what the core knows as an object's owner. */
struct stp_object {
	struct stp_list node;
	enum stp_object_kind kind;
	union {
		struct stp_qp *qp;
		struct stp_rq *srq;
		struct stp_cq *cq;
		struct stp_pd *pd;
	};
	u64 element;
	int channel;
	struct stp_event_counts sent;
};

/* Lists the files for which events are waiting, `most` at most. Returns their number. */
unsigned int stp_events_full_files(const struct stp_context *context, int *fds, unsigned int most);

/* Tries again to send the events for which a file had no room. */
void stp_events_retry(struct stp_context *context);

/* Takes back the object's events that the program has not read, and lowers its counts. */
void stp_events_withdraw(struct stp_context *context, struct stp_object *object);

#endif

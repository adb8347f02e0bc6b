/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A channel's queue of events, and the byte in its pipe, which is there exactly while the queue is
 * not empty. All need the session's lock.
 */
#ifndef STP_PRELOAD_RDMA_CM_EVENTS_H
#define STP_PRELOAD_RDMA_CM_EVENTS_H

#include "session.h"

/* Moves what stpd has posted to the queue. */
void events_collect(struct session *session, struct channel *channel);

/* Queues an event that needs no stpd, for the caller to add to. NULL if there is no room. */
struct event *event_post(struct session *session, const struct file *file, struct id *id, u32 type);

void event_free(struct session *session, struct event *event);

/* Makes the channel readable, after events have been put in its queue. */
void events_signal(struct session *session, const struct file *file);

/* For a thread that has read the byte: puts it back if there are more events. */
void events_settle(struct session *session, const struct file *file, int reader);

/* Takes the byte away if the last event has been. */
void events_withdrawn(struct session *session, const struct file *file, int reader);

/* While no stpd is at work: finds the events that the last one saved and did not live to post. */
void events_recover(struct session *session);

/* Writes the byte that a dead stpd may have owed. */
void events_signal_again(struct session *session, const struct file *file);

#endif

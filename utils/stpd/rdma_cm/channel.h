/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An open rdma_cm file: its IDs and its queue of events. */
#ifndef STPD_RDMA_CM_CHANNEL_H
#define STPD_RDMA_CM_CHANNEL_H

#include "id.h"
#include "utils/stpd/device/files.h"
#include "grace_period.h"

/* The numbers of librdmacm's enum rdma_cm_event_type, which the kernel's headers leave out. */
enum event_type {
	EVENT_ADDR_RESOLVED = 0,
	EVENT_ADDR_ERROR = 1,
	EVENT_ROUTE_RESOLVED = 2,
	EVENT_ROUTE_ERROR = 3,
	EVENT_CONNECT_REQUEST = 4,
	EVENT_CONNECT_RESPONSE = 5,
	EVENT_UNREACHABLE = 7,
	EVENT_REJECTED = 8,
	EVENT_ESTABLISHED = 9,
	EVENT_DISCONNECTED = 10,
	EVENT_MULTICAST_JOIN = 12,
	EVENT_TIMEWAIT_EXIT = 15,
};

struct channel {
	struct file file;
	struct stp_list ids;
	struct stp_list events;
	struct grace_period grace_period;
	bool is_unattended; /* a destroyer has waited in vain since an event was last asked for */
};

struct event {
	struct stp_list link;
	struct stp_list in_id;
	struct id *id;
	struct id *newcomer; /* CONNECT_REQUEST: it joins the channel when the event is taken */
	u32 *group_count;    /* MULTICAST_JOIN: the group's count of events taken */
	struct rdma_ucm_event_resp response;
};

/* Queues an event, for the caller to add to. Returns NULL if memory has run out. */
struct event *event_post(struct id *id, enum event_type type, int status);
void event_free(struct event *event);

/* Drops an ID's events, and with them the requests that its program has not seen. */
void events_drop(struct id *id);

int channel_take_event(struct channel *channel, struct rdma_ucm_event_resp *response);

/* Moves an ID and its events. */
void channel_adopt(struct channel *channel, struct id *id);

/* Makes the file readable exactly if there is an event, after some may have been taken away. */
void channel_update(struct channel *channel, int reader);

static inline const struct stp_port_state *channel_port(const struct channel *channel)
{
	return &channel->file.instance->table.port;
}

#endif

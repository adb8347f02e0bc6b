// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "multicast.h"

#include <errno.h>
#include <stdlib.h>

#include "device.h"
#include "libstp/core/multicast.h"

struct group {
	struct stp_list link;
	u32 handle;
	u32 events_taken;
};

static u32 next_handle;

int multicast_join(struct id *id, const union stp_sockaddr *address, u64 uid, u32 *handle)
{
	struct rdma_ucm_ud_param param = { STP_MULTICAST_QPN, .qkey = DATAGRAM_QKEY };
	struct stp_gid gid = stp_gid_from_sockaddr(address);
	struct group *group;
	struct event *event;

	if ((id->state != ID_BOUND && id->state != ID_ADDRESS_RESOLVED) || !id_is_datagram(id) ||
	    !address_is_ip(address) || !stp_gid_is_multicast(&gid) ||
	    device_address(id, &gid, &param.ah_attr))
		return -EINVAL;
	group = malloc(sizeof(*group));
	event = group ? event_post(id, EVENT_MULTICAST_JOIN, 0) : NULL;
	if (!event) {
		free(group);
		return -ENOMEM;
	}
	*group = (struct group){ .handle = next_handle++ };
	stp_list_append(&id->groups, &group->link);
	event->group_count = &group->events_taken;
	event->response.uid = uid;
	event->response.id = group->handle;
	event->response.param.ud = param;
	*handle = group->handle;
	return 0;
}

static void leave(struct channel *channel, struct group *group)
{
	struct event *event, *following;

	stp_list_for_each_safe(event, following, &channel->events, link) {
		if (event->group_count == &group->events_taken)
			event_free(event);
	}
	stp_list_remove(&group->link);
	free(group);
}

int multicast_leave(struct channel *channel, u32 handle, u32 *events_taken)
{
	struct group *group;
	struct id *id;

	stp_list_for_each(id, &channel->ids, in_channel) {
		stp_list_for_each(group, &id->groups, link) {
			if (group->handle != handle)
				continue;
			*events_taken = group->events_taken;
			leave(channel, group);
			return 0;
		}
	}
	return -ENOENT;
}

void multicast_leave_all(struct id *id)
{
	struct group *group, *following;

	stp_list_for_each_safe(group, following, &id->groups, link)
		leave(id->channel, group);
}

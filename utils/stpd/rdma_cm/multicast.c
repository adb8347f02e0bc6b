// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "multicast.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>

#include "device.h"
#include "libstp/engine/transport/multicast.h"

struct group {
	struct stp_list link;
	struct id *id;
	struct event *event; /* valid until it is taken */
	u32 handle;
	u32 events_taken;
};

static void *by_handle;
static u32 next_handle;

static int compare_handles(const void *a, const void *b)
{
	u32 left = ((const struct group *)a)->handle, right = ((const struct group *)b)->handle;

	return (left > right) - (left < right);
}

static struct group *group_create(struct id *id)
{
	struct group *group = calloc(1, sizeof(*group));
	struct group **entry;

	if (!group)
		return NULL;
	do {
		group->handle = next_handle++;
		entry = tsearch(group, &by_handle, compare_handles);
	} while (entry && *entry != group);
	if (!entry) {
		free(group);
		return NULL;
	}
	group->id = id;
	stp_list_append(&id->groups, &group->link);
	return group;
}

static void group_destroy(struct group *group)
{
	if (group->event && !group->events_taken)
		event_free(group->event);
	tdelete(group, &by_handle, compare_handles);
	stp_list_remove(&group->link);
	free(group);
}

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
	group = group_create(id);
	if (!group)
		return -ENOMEM;
	event = event_post(id, EVENT_MULTICAST_JOIN, 0);
	if (!event) {
		group_destroy(group);
		return -ENOMEM;
	}
	group->event = event;
	event->group_count = &group->events_taken;
	event->response.uid = uid;
	event->response.id = group->handle;
	event->response.param.ud = param;
	*handle = group->handle;
	return 0;
}

int multicast_leave(struct channel *channel, u32 handle, u32 *events_taken)
{
	struct group **entry =
		tfind(&(struct group){ .handle = handle }, &by_handle, compare_handles);

	if (!entry || (*entry)->id->channel != channel)
		return -ENOENT;
	*events_taken = (*entry)->events_taken;
	group_destroy(*entry);
	return 0;
}

void multicast_leave_all(struct id *id)
{
	struct group *group, *following;

	stp_list_for_each_safe(group, following, &id->groups, link)
		group_destroy(group);
}

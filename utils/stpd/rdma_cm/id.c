// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "id.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>

#include "channel.h"
#include "multicast.h"
#include "utils/stpd/base/random.h"

#define LONGEST_TIMEOUT 31

static void *by_handle;
static u32 next_handle;

static int compare_handles(const void *a, const void *b)
{
	u32 left = ((const struct id *)a)->handle, right = ((const struct id *)b)->handle;

	return (left > right) - (left < right);
}

struct id *id_create(u16 port_space, u8 qp_type)
{
	struct id *id = calloc(1, sizeof(*id));
	struct id **entry;

	if (!id)
		return NULL;
	do {
		id->handle = next_handle++ & INT32_MAX;
		entry = tsearch(id, &by_handle, compare_handles);
	} while (entry && *entry != id);
	if (!entry) {
		free(id);
		return NULL;
	}
	id->port_space = port_space;
	id->qp_type = qp_type;
	id->first_psn = random_number() & STP_24_BITS;
	id->path.hop_limit = DEFAULT_HOP_LIMIT;
	id->path.ack_timeout = PACKET_LIFETIME + 1;
	stp_list_init(&id->in_channel);
	stp_list_init(&id->events);
	stp_list_init(&id->in_port);
	stp_list_init(&id->groups);
	timer_init(&id->resolution.timer, NULL);
	return id;
}

void id_destroy(struct id *id)
{
	multicast_leave_all(id);
	events_drop(id);
	if (id->connection)
		stp_cm_release(id->connection);
	timer_stop(&id->resolution.timer);
	stp_list_remove(&id->in_port);
	stp_list_remove(&id->in_channel);
	tdelete(id, &by_handle, compare_handles);
	free(id);
}

int id_find(const struct channel *channel, u32 handle, struct id **id)
{
	struct id **entry = tfind(&(struct id){ .handle = handle }, &by_handle, compare_handles);

	if (!entry)
		return -ENOENT;
	*id = *entry;
	return (*id)->channel == channel ? 0 : -EINVAL;
}

static int set_flag(struct id *id, u32 name, bool on)
{
	if (name == RDMA_OPTION_ID_REUSEADDR) {
		if (id->state != ID_IDLE && (!on || id->state == ID_LISTENING))
			return -EINVAL;
		id->reuse_address = on;
	} else {
		if (id->state > ID_BOUND)
			return -EINVAL;
		id->one_family = on;
		id->one_family_chosen = true;
	}
	return 0;
}

static int set_byte(struct id *id, u32 name, u8 value)
{
	if (name == RDMA_OPTION_ID_TOS) {
		id->path.traffic_class = value;
		return 0;
	}
	if (id->qp_type != IB_UVERBS_QPT_RC || value > LONGEST_TIMEOUT)
		return -EINVAL;
	id->path.ack_timeout = value;
	id->ack_timeout_chosen = true;
	return 0;
}

int id_set_option(struct id *id, const struct rdma_ucm_set_option *option)
{
	if (option->level != RDMA_OPTION_ID)
		return -ENOSYS;
	switch (option->optname) {
	case RDMA_OPTION_ID_TOS:
	case RDMA_OPTION_ID_ACK_TIMEOUT:
		return option->optlen == sizeof(u8)
			       ? set_byte(id, option->optname, *(const u8 *)&option->optval)
			       : -EINVAL;
	case RDMA_OPTION_ID_REUSEADDR:
	case RDMA_OPTION_ID_AFONLY:
		return option->optlen == sizeof(int) ? set_flag(id, option->optname, option->optval)
						     : -EINVAL;
	default:
		return -ENOSYS;
	}
}

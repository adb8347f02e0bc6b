// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "device.h"

#include <errno.h>
#include <string.h>

#include "libstp/os/log.h"

#define NO_MATCH UINT32_MAX

struct search {
	struct kernel_device *device;
	const char *name; /* or NULL, to go by `netdevs` */
	const struct stp_netdevs *netdevs;
	u32 best_rank;
};

static void take_gids(struct stp_port_state *port, struct attributes message)
{
	struct nlattr *nest;
	int left;

	nla_for_each_attr(nest, message.first, message.size, left) {
		struct attributes gid = attributes_within(nest);
		struct stp_gid_entry *entry;
		u32 index;

		if (nla_type(nest) != STP_NL_A_GID)
			continue;
		index = attribute_u32(gid, STP_NL_A_GID_INDEX);
		if (index >= STP_GID_TABLE_SIZE)
			continue;
		entry = &port->gids[index];
		attribute_bytes(gid, STP_NL_A_ADDRESS, &entry->gid, sizeof(entry->gid));
		entry->ifindex = attribute_u32(gid, STP_NL_A_IFINDEX);
	}
}

/* The lowest wins. */
static u32 rank(const struct search *search, const struct kernel_device *device)
{
	if (search->name)
		return strcmp(search->name, device->name) ? NO_MATCH : 0;
	for (u32 i = 0; i < search->netdevs->count; i++) {
		if (if_nametoindex(search->netdevs->name[i]) == device->ifindex)
			return i;
	}
	return search->netdevs->count ? NO_MATCH : device->index;
}

static void consider(struct attributes message, void *argument)
{
	struct search *search = argument;
	struct kernel_device device = {
		.family = search->device->family,
		.index = attribute_u32(message, STP_NL_A_DEVICE_INDEX),
		.ifindex = attribute_u32(message, STP_NL_A_IFINDEX),
		.allows_remote_clears = attribute_u32(message, STP_NL_A_REMOTE_CLEAR),
		.port.active = attribute_u32(message, STP_NL_A_ACTIVE),
		.port.link_mtu = attribute_u32(message, STP_NL_A_LINK_MTU),
	};
	u32 its_rank;

	attribute_text(message, STP_NL_A_DEVICE_NAME, device.name, sizeof(device.name));
	its_rank = rank(search, &device);
	if (its_rank >= search->best_rank)
		return;
	attribute_bytes(message, STP_NL_A_COUNTERS, &device.totals, sizeof(device.totals));
	attribute_bytes(message, STP_NL_A_DEBUG_CONFIG, &device.port.shared_debug.config,
			sizeof(struct stp_debug_config));
	take_gids(&device.port, message);
	search->best_rank = its_rank;
	*search->device = device;
}

static int find(struct kernel_device *device, const char *name, const struct stp_netdevs *netdevs)
{
	struct search search = { device, name, netdevs, NO_MATCH };
	struct family *family = &device->family;
	int error = family_open(family);

	if (!error)
		error = family_call(family,
				    family_request(family, STP_NL_CMD_GET_DEVICES, NLM_F_DUMP),
				    consider, &search);
	if (!error && search.best_rank == NO_MATCH)
		error = -ENODEV;
	if (error)
		family_close(family);
	return error;
}

int kernel_device_choose(struct kernel_device *device, const struct stp_settings *settings)
{
	int error = settings->udp_port == STP_ROCE_PORT ? find(device, NULL, &settings->netdevs)
							: -ENODEV;

	if (error && error != -ENODEV)
		stp_complain("cannot ask rdma_stp for its devices: %s",
			     error == -EPROTO ? "it is of another version" : strerror(-error));
	return error;
}

int kernel_device_open(struct kernel_device *device, const char *name)
{
	return find(device, name, NULL);
}

void kernel_device_close(struct kernel_device *device)
{
	family_close(&device->family);
}

struct nl_msg *kernel_device_request(const struct kernel_device *device,
				     enum stp_nl_command command, int flags)
{
	struct nl_msg *request = family_request(&device->family, command, flags);

	/* A message has a page of room, so no attribute of ours fails to fit. */
	if (request)
		nla_put_u32(request, STP_NL_A_DEVICE_INDEX, device->index);
	return request;
}

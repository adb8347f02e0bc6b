// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "resolve.h"

#include <endian.h>
#include <errno.h>

#include "device.h"
#include "libstp/os/clock.h"
#include "ports.h"
#include "utils/stpd/device/addresses.h"
#include "utils/stpd/net/qp1_sender.h"
#include "utils/stpd/net/udp_group.h"

#define FIRST_INTERVAL	 STP_MSEC
#define LONGEST_INTERVAL (250 * STP_MSEC)

#define SELECTOR_EXACTLY 2
#define RATE_100_GBPS	 16
#define NO_DEVICE_INDEX	 UINT32_MAX

/* Gives a wildcard source the address that the route chose. */
static void adopt_source(struct id *id, const struct route *route)
{
	if (id_has_device(id))
		return;
	id->ends.local = route->source;
	if (id->source.generic.sa_family == AF_INET) {
		id->source.v4.sin_addr = stp_gid_to_ipv4(&route->source);
	} else {
		memcpy(&id->source.v6.sin6_addr, &route->source, sizeof(route->source));
		id->source.v6.sin6_scope_id = address_scope(&id->destination);
	}
}

static void conclude(struct id *id, int error)
{
	if (!error)
		adopt_source(id, &id->resolution.route);
	id->state = error ? ID_BOUND : ID_ADDRESS_RESOLVED;
	event_post(id, error ? EVENT_ADDR_ERROR : EVENT_ADDR_RESOLVED, error);
}

static void await_next_hop(struct timer *timer)
{
	struct id *id = stp_container_of(timer, struct id, resolution.timer);
	struct resolution *resolution = &id->resolution;
	u64 remaining = stp_excess(resolution->give_up, stp_now());

	if (route_is_ready(&resolution->route)) {
		conclude(id, 0);
		return;
	}
	if (!remaining) {
		conclude(id, -ETIMEDOUT);
		return;
	}
	if (resolution->interval == FIRST_INTERVAL || resolution->interval == LONGEST_INTERVAL)
		qp1_solicit(&resolution->route.source, &id->ends.remote);
	timer_start(timer, stp_min(resolution->interval, remaining));
	resolution->interval = stp_min(2 * resolution->interval, LONGEST_INTERVAL);
}

static int choose_route(const struct id *id, struct route *route)
{
	const struct stp_gid *remote = &id->ends.remote;
	int error = 0;

	*route = (struct route){ id->ends.local, .ifindex = address_scope(&id->destination) };
	if (id_has_device(id) && stp_gid_is_ipv4(&route->source) != stp_gid_is_ipv4(remote))
		return -EINVAL;
	if (!addresses_find(remote)) {
		/* Without the UDP port, no answer from another machine would reach us. */
		error = udp_group_open();
		if (!error)
			error = route_find(remote, route);
	} else if (!id_has_device(id)) {
		route->source = *remote;
	}
	if (error)
		return error;
	return device_gid_index(id->channel, &route->source, 0) < 0 ? -ENODEV : 0;
}

/* As with a socket, a wildcard destination means this machine. */
static void set_destination(struct id *id, const union stp_sockaddr *destination)
{
	id->destination = *destination;
	if (address_is_wildcard(destination)) {
		if (id_has_device(id))
			id->destination = id->source;
		else if (destination->generic.sa_family == AF_INET)
			id->destination.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
		else
			id->destination.v6.sin6_addr = in6addr_loopback;
		id->destination.v4.sin_port = destination->v4.sin_port;
	}
	id->ends.remote = address_gid(&id->destination);
}

int resolve_address(struct id *id, const union stp_sockaddr *source,
		    const union stp_sockaddr *destination, u32 timeout_ms)
{
	const union stp_sockaddr anywhere = { .v6.sin6_family = destination->generic.sa_family };
	struct resolution *resolution = &id->resolution;
	int error = address_is_ip(destination) ? 0 : -EINVAL;

	if (!error && id->state != ID_BOUND)
		error = ports_bind(id, source->generic.sa_family ? source : &anywhere);
	if (error)
		return error;
	if (id->source.generic.sa_family != destination->generic.sa_family)
		return -EINVAL;

	addresses_catch_up();
	set_destination(id, destination);
	error = choose_route(id, &resolution->route);
	if (error) {
		conclude(id, error);
		return 0;
	}
	id->state = ID_RESOLVING;
	resolution->interval = FIRST_INTERVAL;
	resolution->give_up = stp_now() + timeout_ms * STP_MSEC;
	timer_init(&resolution->timer, await_next_hop);
	await_next_hop(&resolution->timer);
	return 0;
}

int resolve_route(struct id *id)
{
	u32 route_mtu = id->resolution.route.mtu;
	int index;

	if (id->state != ID_ADDRESS_RESOLVED)
		return -EINVAL;
	index = device_gid_index(id->channel, &id->ends.local, address_scope(&id->source));
	if (index < 0)
		return event_post(id, EVENT_ROUTE_ERROR, index) ? 0 : -ENOMEM;
	if (!event_post(id, EVENT_ROUTE_RESOLVED, 0))
		return -ENOMEM;
	id->path.mtu = device_mtu(id->channel, index);
	if (route_mtu)
		id->path.mtu = stp_min(id->path.mtu, __builtin_ctz(stp_roce_mtu(route_mtu) / 128));
	id->state = ID_ROUTE_RESOLVED;
	return 0;
}

static struct ib_user_path_rec path_record(const struct stp_cm_path *path)
{
	return (struct ib_user_path_rec){
		.flow_label = htobe32(path->flow_label),
		.reversible = true,
		.mtu = path->mtu,
		.hop_limit = path->hop_limit,
		.traffic_class = path->traffic_class,
		.mtu_selector = SELECTOR_EXACTLY,
		.rate_selector = SELECTOR_EXACTLY,
		.rate = RATE_100_GBPS,
		.packet_life_time_selector = SELECTOR_EXACTLY,
		.packet_life_time = stp_excess(path->ack_timeout, 1),
	};
}

/* As on Linux, binding to loopback names no device. libfabric takes that as its cue to list all. */
static bool shows_device(const struct id *id)
{
	return id_has_device(id) && (id->state > ID_LISTENING || !address_is_loopback(&id->source));
}

void resolve_describe(const struct id *id, struct rdma_ucm_query_route_resp *response)
{
	struct ib_user_path_rec *record = &response->ib_route[0];

	response->src_addr = id->source.v6;
	response->dst_addr = id->destination.v6;
	response->ibdev_index = NO_DEVICE_INDEX;
	if (!shows_device(id))
		return;
	response->node_guid = htobe64(channel_port(id->channel)->node_guid);
	response->port_num = PORT_NUMBER;
	response->num_paths = id->state >= ID_ROUTE_RESOLVED;
	if (response->num_paths)
		*record = path_record(&id->path);
	record->pkey = htobe16(STP_DEFAULT_PKEY);
	memcpy(record->sgid, &id->ends.local, sizeof(record->sgid));
	memcpy(record->dgid, &id->ends.remote, sizeof(record->dgid));
}

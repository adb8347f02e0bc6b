// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "resolve.h"

#include <errno.h>

#include "device.h"
#include "libstp/os/clock.h"
#include "manager.h"
#include "ports.h"
#include "utils/stpd/device/addresses.h"
#include "utils/stpd/net/qp1_sender.h"
#include "utils/stpd/net/udp_group.h"

#define FIRST_INTERVAL	 STP_MSEC
#define LONGEST_INTERVAL (250 * STP_MSEC)

/* Gives a wildcard source the address that the route chose. */
static void adopt_source(struct id *id, const struct route *route)
{
	if (id_has_device(id))
		return;
	id->record.ends.local = route->source;
	if (id->record.source.generic.sa_family == AF_INET) {
		id->record.source.v4.sin_addr = stp_gid_to_ipv4(&route->source);
	} else {
		memcpy(&id->record.source.v6.sin6_addr, &route->source, sizeof(route->source));
		id->record.source.v6.sin6_scope_id = address_scope(&id->record.destination);
	}
}

static int complete_path(struct id *id, const struct route *route)
{
	struct stp_cm_record *record = &id->record;
	int error;

	adopt_source(id, route);
	error = device_find(id->session, &record->ends, address_scope(&record->source),
			    &record->device);
	record->path.mtu = record->device.mtu;
	if (route->mtu)
		record->path.mtu = stp_min(record->path.mtu, device_mtu_within(route->mtu));
	return error;
}

static void conclude(struct id *id, int error)
{
	if (!error)
		error = complete_path(id, &id->resolution.route);
	id->record.state = error ? STP_CM_ID_BOUND : STP_CM_ID_RESOLVED;
	id_post_event(id, error ? STP_UCM_ADDR_ERROR : STP_UCM_ADDR_RESOLVED, error, NULL);
}

static void await_next_hop(struct id *id)
{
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
		qp1_solicit(&resolution->route.source, &id->record.ends.remote);
	timer_start(&resolution->timer, stp_min(resolution->interval, remaining));
	resolution->interval = stp_min(2 * resolution->interval, LONGEST_INTERVAL);
}

static void interval_over(struct timer *timer)
{
	manager_enter();
	await_next_hop(stp_container_of(timer, struct id, resolution.timer));
	manager_leave();
}

static int choose_route(const struct id *id, struct route *route)
{
	const struct stp_gid *remote = &id->record.ends.remote;
	int error = 0;

	*route = (struct route){ id->record.ends.local,
				 .ifindex = address_scope(&id->record.destination) };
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
	return device_find(id->session,
			   &(struct stp_cm_ends){ .local = route->source, .remote = *remote }, 0,
			   &(struct stp_cm_device){});
}

/* As with a socket, a wildcard destination means this machine. */
static void set_destination(struct id *id, const union stp_sockaddr *destination)
{
	id->record.destination = *destination;
	if (address_is_wildcard(destination)) {
		if (id_has_device(id))
			id->record.destination = id->record.source;
		else if (destination->generic.sa_family == AF_INET)
			id->record.destination.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
		else
			id->record.destination.v6.sin6_addr = in6addr_loopback;
		id->record.destination.v4.sin_port = destination->v4.sin_port;
	}
	id->record.ends.remote = address_gid(&id->record.destination);
}

void resolve_start(struct id *id)
{
	struct resolution *resolution = &id->resolution;
	int error = choose_route(id, &resolution->route);

	if (error) {
		conclude(id, error);
		return;
	}
	id->record.state = STP_CM_ID_RESOLVING;
	resolution->interval = FIRST_INTERVAL;
	resolution->give_up = stp_now() + id->record.timeout_ms * STP_MSEC;
	timer_init(&resolution->timer, interval_over);
	await_next_hop(id);
}

int resolve_address(struct id *id, const union stp_sockaddr *destination, u32 timeout_ms)
{
	const union stp_sockaddr anywhere = { .v6.sin6_family = destination->generic.sa_family };
	int error = id->record.state == STP_CM_ID_BOUND ? 0 : ports_bind(id, &anywhere);

	if (error)
		return error;
	if (id->record.source.generic.sa_family != destination->generic.sa_family)
		return -EINVAL;
	addresses_catch_up();
	set_destination(id, destination);
	id->record.timeout_ms = timeout_ms;
	resolve_start(id);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The commands that give an ID its addresses, its route and its multicast groups. */
#include <errno.h>

#include "call.h"
#include "describe.h"
#include "events.h"
#include "ids.h"
#include "libstp/engine/transport/multicast.h"

#define TAKEOVER_PAUSE_US 2000

static const char no_room[] = "too many events are waiting to be read";

/* What follows an IPv4 address in its field is not the address's. */
static union stp_sockaddr address_in(const struct sockaddr_in6 *field)
{
	union stp_sockaddr address = { .v6 = *field };

	if (field->sin6_family == AF_INET)
		memset((u8 *)&address + offsetof(struct sockaddr_in, sin_zero), 0,
		       sizeof(address) - offsetof(struct sockaddr_in, sin_zero));
	return address;
}

static int claim_port(struct call *call, struct stp_cm_command command)
{
	int error = id_call(call->session, call->id, command);

	while (error == -EAGAIN) {
		usleep(TAKEOVER_PAUSE_US);
		error = id_call(call->session, call->id, command);
	}
	/* The port's holder may have just gone, and a port is free as soon as that has happened. */
	if ((error == -EADDRINUSE || error == -EADDRNOTAVAIL) && !session_free_ports(call->session))
		error = id_call(call->session, call->id, command);
	if (error == -EADDRINUSE)
		return refuse(call, EADDRINUSE, "another ID has that address and port");
	if (error == -EADDRNOTAVAIL)
		return refuse(call, EADDRNOTAVAIL,
			      "the address is not this machine's, or another ID has the port");
	return error;
}

static int bind_to(struct call *call, const union stp_sockaddr *address)
{
	int error;

	if (!stp_sockaddr_is_ip(address))
		return refuse(call, EINVAL, "the address is neither IPv4 nor IPv6");
	if (call->record.state != STP_CM_ID_IDLE)
		return refuse(call, EINVAL, "the ID has an address already");
	error = claim_port(call, (struct stp_cm_command){ STP_CM_BIND, .address = *address });
	return error == -ENODEV ? refuse(call, ENODEV, "the device has no GID for that address")
				: error;
}

int call_bind(struct call *call)
{
	union stp_sockaddr address = address_in(&call->command.bind.addr);
	int error = bind_to(call, &address);

	call->id->owns_port |= !error;
	return error;
}

int call_listen(struct call *call)
{
	int error;

	if (call->record.state > STP_CM_ID_BOUND)
		return refuse(call, EINVAL, "the ID listens already, or has a destination");
	error = claim_port(call, (struct stp_cm_command){
					 STP_CM_LISTEN, .backlog = call->command.listen.backlog });
	call->id->owns_port |= !error;
	return error;
}

int call_resolve_address(struct call *call)
{
	const struct rdma_ucm_resolve_ip *given = &call->command.resolve_address;
	struct stp_cm_command command = { STP_CM_RESOLVE, .timeout_ms = given->timeout_ms,
					  .address = address_in(&given->dst_addr) };
	bool is_bound = call->record.state == STP_CM_ID_BOUND;
	union stp_sockaddr source = is_bound ? call->record.source : address_in(&given->src_addr);

	if (!stp_sockaddr_is_ip(&command.address))
		return refuse(call, EINVAL, "the destination is neither IPv4 nor IPv6");
	if (call->record.state > STP_CM_ID_BOUND)
		return refuse(call, EINVAL, "the ID listens, or has a destination already");
	if (source.generic.sa_family && source.v4.sin_family != command.address.v4.sin_family)
		return refuse(call, EINVAL, "the source and destination are of different families");
	if (source.generic.sa_family && !is_bound) {
		int error = bind_to(call, &source);

		if (error)
			return error;
		call->id->owns_port = source.v4.sin_port;
	}
	return id_send(call->session, call->id, command);
}

/* The path came with the address. */
int call_resolve_route(struct call *call)
{
	if (call->record.state != STP_CM_ID_RESOLVED || call->id->has_route)
		return refuse(call, EINVAL, "the address is not resolved, or the route already is");
	if (!event_post(call->session, call->file, call->id, STP_UCM_ROUTE_RESOLVED))
		return refuse(call, ENOMEM, no_room);
	call->id->has_route = true;
	return 0;
}

int call_resolve_service(struct call *call)
{
	return refuse(call, EOPNOTSUPP, "RAI_SA needs a subnet administrator, and RoCE has none");
}

int call_query(struct call *call)
{
	describe_route(&call->record, call->id->has_route, &call->response.route);
	return 0;
}

int call_join(struct call *call)
{
	union stp_sockaddr address = address_in(&call->command.join.addr);
	struct stp_gid gid = stp_gid_from_sockaddr(&address);
	struct tables *tables = call->session->tables;
	const struct stp_cm_record *record = &call->record;
	struct event *event;
	struct item *item;

	if (call->options->qp_type != IB_UVERBS_QPT_UD)
		return refuse(call, EINVAL, "only a datagram ID can join a group");
	if ((record->state != STP_CM_ID_BOUND && record->state != STP_CM_ID_RESOLVED) ||
	    call->id->has_route || stp_gid_is_zero(&record->ends.local))
		return refuse(call, EINVAL, "the ID must have a source address, and no route");
	if (!stp_sockaddr_is_ip(&address) || !stp_gid_is_multicast(&gid))
		return refuse(call, EINVAL, "the address is no IP multicast group");
	item = item_take(tables);
	if (!item)
		return refuse(call, ENOMEM, no_room);
	event = event_post(call->session, call->file, call->id, STP_UCM_MULTICAST_JOIN);
	if (!event) {
		item_free(tables, item);
		return refuse(call, ENOMEM, no_room);
	}
	item->is_group = true;
	item->group = (struct group){
		.event = event, .id = call->id, .uid = call->command.join.uid, .gid = gid
	};
	stp_list_append(&call->id->groups, &item->group.link);
	event->group = &item->group;
	call->response.handle = item - tables->items;
	return 0;
}

int call_leave(struct call *call)
{
	struct tables *tables = call->session->tables;
	u32 handle = call->command.destroy.id;
	struct item *item = handle < tables->num_items ? &tables->items[handle] : NULL;

	if (!item || !item->is_group || item->group.id->channel != call->file->channel)
		return refuse(call, ENOENT, "the ID is no member of that group");
	call->response.events_taken = !item->group.event;
	group_leave(call->session, &item->group);
	if (!call->response.events_taken)
		events_withdrawn(call->session, call->file, call->fd);
	return 0;
}

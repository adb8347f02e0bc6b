// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Choosing the path: shared memory where the port page names a local owner of the QP, else UDP. */
#include <errno.h>

#include "libstp/user/base/context.h"
#include "libstp/os/cancel.h"
#include "rings.h"

#define LOOPBACK_MTU 65536

static const struct stp_gid loopback = { .raw = { [10] = 0xff, 0xff, 127, 0, 0, 1 } };

int stp_context_check_address(const struct stp_context *context, const struct stp_address *address)
{
	const struct stp_gid *source;

	if (address->source_index >= STP_GID_TABLE_SIZE)
		return -EINVAL;
	source = &context->port.gids[address->source_index].gid;
	/* An address with no GRH has neither a GID nor an index. */
	if (stp_gid_is_zero(source) && (address->source_index || !stp_gid_is_zero(&address->gid)))
		return -ENODATA;
	if (stp_gid_is_zero(&address->gid))
		return context->engine.config.strict ? -EINVAL : 0;
	return stp_gid_is_ipv4(source) == stp_gid_is_ipv4(&address->gid) ? 0 : -EINVAL;
}

static void describe_ends(const struct stp_context *context, const struct stp_address *address,
			  struct stp_route *route)
{
	bool no_gid = stp_gid_is_zero(&address->gid);
	struct stp_gid_entry source = { .gid = loopback, .link_mtu = LOOPBACK_MTU };

	if (!no_gid)
		source = context->port.gids[address->source_index];
	*route = (struct stp_route){
		.ends = { .source = source.gid,
			  .destination = no_gid ? loopback : address->gid,
			  .traffic_class = address->traffic_class,
			  .hop_limit = address->hop_limit },
		.max_datagram = stp_excess(source.link_mtu, stp_ip_udp_size(&source.gid)),
		.port_mtu = stp_roce_mtu(context->port.link_mtu),
		.interface = source.ifindex,
	};
}

static int await_ring(struct stp_context *context, const struct stp_qp *qp, u64 owner)
{
	if (qp->type == STP_QP_UD)
		return stp_rings_want(context, owner);
	context->daemon.missing_ring = owner;
	return -EINPROGRESS;
}

/* Fails with ENOENT if UDP is the way. */
static int get_local_route(struct stp_context *context, const struct stp_qp *qp,
			   const struct stp_gid *gid, u32 qpn, struct stp_route *route)
{
	const struct stp_directory *directory = &context->port_page->directory;
	bool is_datagram = qp->type == STP_QP_UD;
	u64 owner;
	int error;

	if (context->settings.udp_only || qpn == STP_GSI_QPN ||
	    !stp_directory_is_local(directory, gid))
		return -ENOENT;
	owner = stp_directory_owner(directory, context->blocks[0], qpn);
	/* A datagram may go astray, so for one a dead stpd's word will do. */
	if ((!owner || !is_datagram) && stp_daemon_is_lost(context) && !context->daemon.delay)
		return await_ring(context, qp, 0);
	if (!owner)
		return -ENOENT;
	error = stp_shm_peers_get_route(&context->shm, owner, false, route);
	if (error != -EINPROGRESS)
		return error;
	error = await_ring(context, qp, owner);
	/* UCX reuses a datagram's buffer before its completion, so it must be read at once. */
	if (is_datagram && error == -EINPROGRESS)
		error = stp_shm_peers_prepare(&context->shm, owner);
	return error ? error : stp_shm_peers_get_route(&context->shm, owner, true, route);
}

int stp_host_get_route(const struct stp_qp *qp, const struct stp_address *address, u32 qpn,
		       struct stp_route *route)
{
	struct stp_context *context = stp_context_of_engine(qp->engine);
	int error = context->is_dead ? -EIO : stp_context_check_address(context, address);

	if (error)
		return error;
	describe_ends(context, address, route);
	error = get_local_route(context, qp, &address->gid, qpn, route);
	if (error != -ENOENT)
		return error;
	error = stp_peers_get_route(&context->peers, qp, qpn, route);
	context->udp_users += !error;
	return error;
}

void stp_host_put_route(struct stp_engine *engine, struct stp_route *route)
{
	struct stp_context *context = stp_context_of_engine(engine);

	if (stp_link_is_local(route->link)) {
		stp_shm_peers_put_route(route);
	} else {
		stp_peers_put_route(&context->peers, route);
		context->udp_users--;
	}
}

int stp_host_route_back(struct stp_peers *peers, const struct stp_origin *origin,
			struct stp_route *route)
{
	const struct stp_context *context = stp_context_of_engine(peers->engine);
	struct stp_address back = { .gid = origin->source };

	while (back.source_index < STP_GID_TABLE_SIZE &&
	       !stp_gid_equal(&context->port.gids[back.source_index].gid, &origin->destination))
		back.source_index++;
	/* Loopback's address need not be in the table, and a zero GID stands for it. */
	if (back.source_index == STP_GID_TABLE_SIZE) {
		if (!stp_gid_equal(&origin->source, &loopback))
			return -ENODATA;
		back = (struct stp_address){};
	}
	describe_ends(context, &back, route);
	route->ends.source = origin->destination;
	return 0;
}

int stp_host_open_link(struct stp_peers *peers, struct stp_route *route, u32 qpn)
{
	STP_NO_CANCEL;

	return stp_sender_open_link(&stp_context_of_engine(peers->engine)->sender, route, qpn);
}

void stp_host_close_link(struct stp_peers *peers, struct stp_route *route)
{
	STP_NO_CANCEL;

	stp_sender_close_link(&stp_context_of_engine(peers->engine)->sender, route);
}

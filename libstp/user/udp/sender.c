// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sender.h"

#include "socket_link.h"

/* All that goes to a QP1 shares the first. */
static u32 index_for(const struct stp_gid *destination, u32 qpn)
{
	u32 host = 61U * destination->raw[15] + 31U * destination->raw[14];

	if (qpn == STP_GSI_QPN)
		return 0;
	return 1 + (host + (qpn >> STP_QPN_BLOCK_SHIFT)) % (STP_SOCKETS_PER_FAMILY - 1);
}

int stp_sender_open_link(struct stp_sender *sender, struct stp_route *route, u32 qpn)
{
	const struct stp_gid *destination = &route->ends.destination;
	bool is_ipv4 = stp_gid_is_ipv4(destination);
	struct stp_socket_link **socket = &sender->sockets[is_ipv4][index_for(destination, qpn)];
	int error = *socket ? 0 : stp_socket_link_open(sender, is_ipv4, socket);

	if (error)
		return error;
	if (qpn != STP_GSI_QPN && sender->peers->config.scheduled)
		stp_socket_link_connect(*socket, &route->ends);
	(*socket)->users++;
	route->link = &(*socket)->link;
	route->host_data = socket;
	return 0;
}

void stp_sender_close_link(struct stp_sender *sender, struct stp_route *route)
{
	struct stp_socket_link **socket = route->host_data;

	if (--(*socket)->users)
		return;
	stp_pipeline_drain(sender->pipeline);
	stp_socket_link_close(*socket);
	*socket = NULL;
}

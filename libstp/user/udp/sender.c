// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sender.h"

#include <stdlib.h>

#include "socket_link.h"

#define SOCKETS_BEFORE_SHARING 32
#define DEFAULT_THRESHOLD      (64 * 1024)

/* By then none of its packets is left to be merged with those of the port's next user. */
#define FLOW_LINGER STP_SEC

void stp_sender_init(struct stp_sender *sender, struct stp_engine *engine, u16 port, u32 threshold)
{
	sender->engine = engine;
	sender->port = port;
	sender->threshold = threshold ? threshold : DEFAULT_THRESHOLD;
	stp_list_init(&sender->sockets);
	for (size_t i = 0; i < STP_FLOW_BUCKETS; i++)
		stp_list_init(&sender->flows[i]);
}

void stp_sender_free(struct stp_sender *sender)
{
	struct stp_socket_link *socket, *next_socket;
	struct stp_udp_flow *flow, *next;

	stp_pipeline_drain(sender->pipeline);
	for (size_t i = 0; i < STP_FLOW_BUCKETS; i++)
		stp_list_for_each_safe(flow, next, &sender->flows[i], node)
			free(flow);
	stp_list_for_each_safe(socket, next_socket, &sender->sockets, node)
		stp_socket_link_close(socket);
}

static struct stp_list *bucket_of(struct stp_sender *sender, const struct stp_gid *gid)
{
	return &sender->flows[(gid->raw[15] + 31U * gid->raw[14]) % STP_FLOW_BUCKETS];
}

static bool is_taken(const struct stp_list *bucket, const struct stp_socket_link *socket,
		     const struct stp_gid *destination)
{
	const struct stp_udp_flow *flow;

	stp_list_for_each(flow, bucket, node)
		if (flow->socket == socket && stp_gid_equal(&flow->destination, destination))
			return true;
	return false;
}

/*
 * Packets that wait for a dead neighbour fill their socket's buffer, so flows share a socket only
 * once there are many.
 */
static int choose_socket(struct stp_sender *sender, struct stp_udp_flow *flow)
{
	bool is_ipv4 = stp_gid_is_ipv4(&flow->destination);
	struct stp_list *bucket = bucket_of(sender, &flow->destination);
	struct stp_socket_link *socket, *best = NULL;
	u32 count = 0;
	int error;

	stp_list_for_each(socket, &sender->sockets, node) {
		count++;
		if (socket->is_ipv4 == is_ipv4 && (!best || socket->flows < best->flows) &&
		    !is_taken(bucket, socket, &flow->destination))
			best = socket;
	}
	flow->socket = best;
	if (best && (!best->flows || count >= SOCKETS_BEFORE_SHARING))
		return 0;
	error = stp_socket_link_open(sender, is_ipv4, &flow->socket);
	if (!error)
		stp_list_append(&sender->sockets, &flow->socket->node);
	return best ? 0 : error;
}

/* Also sweeps away the bucket's flows that have lingered long enough. */
static struct stp_udp_flow *find_flow(struct stp_sender *sender, const struct stp_udp_flow *wanted)
{
	struct stp_udp_flow *flow, *next;

	stp_list_for_each_safe(flow, next, bucket_of(sender, &wanted->destination), node) {
		if (flow->block == wanted->block && flow->ifindex == wanted->ifindex &&
		    stp_gid_equal(&flow->destination, &wanted->destination))
			return flow;
		if (!flow->users && sender->engine->now - flow->idle_since > FLOW_LINGER) {
			stp_pacer_retire(&flow->pacer);
			flow->socket->flows--;
			stp_list_remove(&flow->node);
			free(flow);
		}
	}
	return NULL;
}

int stp_sender_get_route(struct stp_sender *sender, enum stp_qp_type type, u32 qpn, u32 ifindex,
			 struct stp_route *route)
{
	struct stp_udp_flow wanted = {
		.destination = route->ends.destination,
		.block = qpn >> STP_QPN_BLOCK_SHIFT,
		.ifindex = ifindex,
	};
	struct stp_udp_flow *flow = find_flow(sender, &wanted);

	if (!flow) {
		int error = choose_socket(sender, &wanted);

		if (error)
			return error;
		flow = malloc(sizeof(*flow));
		if (!flow)
			return -ENOMEM;
		*flow = wanted;
		flow->socket->flows++;
		stp_list_append(bucket_of(sender, &flow->destination), &flow->node);
	}
	flow->users++;
	route->link = &flow->socket->link;
	route->host_data = flow;
	stp_pacer_apply(&flow->pacer, sender->engine, type, qpn, route);
	return 0;
}

void stp_sender_put_route(struct stp_sender *sender, struct stp_route *route)
{
	struct stp_udp_flow *flow = route->host_data;

	flow->users--;
	flow->idle_since = sender->engine->now;
}

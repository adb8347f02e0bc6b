// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "pacing.h"

#include "address.h"
#include "libstp/core/qp.h"
#include "socket_link.h"

/* With this, what a packet takes of a socket's buffer is less than thrice what it costs. */
#define PACKET_CHARGE  512
#define LARGEST_PACKET (4096 + PACKET_CHARGE)
#define QUERY_TIMEOUT  (5 * STP_MSEC)
#define PATIENCE       (250 * STP_MSEC)

static struct stp_udp_flow *flow_of(struct stp_link *link)
{
	return stp_container_of(link, struct stp_udp_flow, pacer.link);
}

static void send_hello(struct stp_sender *sender, const struct stp_origin *ends, u32 ifindex,
		       const struct stp_hello *hello)
{
	struct stp_route route = { .ends = *ends };

	if (stp_sender_get_route(sender, 0, ifindex, &route))
		return;
	stp_hello_send(hello, &route, NULL);
	stp_sender_put_route(sender, &route);
}

static void ask_for_room(struct stp_udp_flow *flow)
{
	struct stp_sender *sender = flow->socket->sender;
	struct stp_pacer *pacer = &flow->pacer;
	struct stp_hello query = {
		.flags = STP_HELLO_ROOM_QUERY,
		.source_qpn = pacer->source_qpn,
		.dest_qpn = pacer->dest_qpn,
		.cookie = pacer->cookie,
		.echo = pacer->spent,
	};

	pacer->spent_at_query = pacer->spent;
	pacer->queried_at = sender->engine->now;
	pacer->unanswered_since = stp_min(pacer->unanswered_since, pacer->queried_at);
	send_hello(sender, &pacer->ends, flow->ifindex, &query);
}

static struct stp_room room(struct stp_link *link)
{
	struct stp_udp_flow *flow = flow_of(link);
	struct stp_link *socket = &flow->socket->link;
	struct stp_room left = socket->ops->room(socket);
	struct stp_pacer *pacer = &flow->pacer;
	u64 now = flow->socket->sender->engine->now;

	link->drained_at = socket->drained_at;
	if (stp_excess(now, pacer->unanswered_since) > PATIENCE) {
		pacer->limit = pacer->spent;
		return left;
	}
	if (!stp_before(pacer->limit, pacer->spent + LARGEST_PACKET)) {
		left.bytes = stp_min(left.bytes, pacer->limit - pacer->spent);
		return left;
	}
	if (pacer->unanswered_since == STP_NEVER || now - pacer->queried_at > QUERY_TIMEOUT)
		ask_for_room(flow);
	link->drained_at = now;
	return (struct stp_room){};
}

static u32 send_packets(const struct stp_route *route, const struct stp_qp *qp,
			const struct stp_packet *packets, u32 count)
{
	struct stp_udp_flow *flow = flow_of(route->link);
	struct stp_pacer *pacer = &flow->pacer;
	struct stp_route direct = *route;
	u32 sent;

	direct.link = &flow->socket->link;
	sent = direct.link->ops->send(&direct, qp, packets, count);
	for (u32 i = 0; i < sent; i++)
		pacer->spent += packets[i].length + PACKET_CHARGE;
	pacer->ends = route->ends;
	pacer->source_qpn = qp->qpn;
	pacer->dest_qpn = packets->dest_qpn;
	if (pacer->spent - pacer->spent_at_query > qp->engine->config.receive_budget / 4)
		ask_for_room(flow);
	return sent;
}

static const struct stp_link_ops pacer_ops = { .room = room, .send = send_packets };

void stp_pacing_apply(struct stp_route *route)
{
	struct stp_udp_flow *flow = route->host_data;
	struct stp_engine *engine = flow->socket->sender->engine;
	struct stp_pacer *pacer = &flow->pacer;

	route->link = &pacer->link;
	if (pacer->link.ops)
		return;
	stp_link_init(&pacer->link, &pacer_ops);
	pacer->cookie = stp_host_random(engine) | 1;
	/* The peer's socket is likely the size of ours. */
	pacer->limit = stp_max(engine->config.receive_budget, LARGEST_PACKET);
	pacer->unanswered_since = STP_NEVER;
}

void stp_pacing_answer(struct stp_sender *sender, const struct stp_origin *origin, u32 ifindex,
		       const struct stp_hello *query, u32 credit)
{
	struct stp_origin ends = { .source = origin->destination, .destination = origin->source };
	struct stp_hello answer = *query;

	answer.flags = STP_HELLO_ROOM_ANSWER;
	answer.source_qpn = query->dest_qpn;
	answer.dest_qpn = query->source_qpn;
	answer.credit = credit;
	send_hello(sender, &ends, ifindex, &answer);
}

void stp_pacing_take_answer(struct stp_sender *sender, const struct stp_origin *origin,
			    const struct stp_hello *answer)
{
	struct stp_udp_flow *flow;

	stp_list_for_each(flow, stp_sender_bucket(sender, &origin->source), node) {
		if (flow->pacer.cookie != answer->cookie)
			continue;
		flow->pacer.limit = answer->echo + stp_min(answer->credit, STP_SOCKET_BUFFER);
		flow->pacer.unanswered_since = STP_NEVER;
	}
}

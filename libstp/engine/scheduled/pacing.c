// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "pacing.h"

#include "libstp/engine/verbs/multicast.h"
#include "libstp/engine/verbs/qp.h"

/* With this, what a packet takes of a socket's buffer is less than thrice what it costs. */
#define PACKET_CHARGE  512
#define LARGEST_PACKET (4096 + PACKET_CHARGE)
#define LARGEST_CREDIT (1 << 30)
#define QUERY_TIMEOUT  (5 * STP_MSEC)
#define TIMEOUT	       (250 * STP_MSEC)

static void ask_for_room(struct stp_pacer *pacer)
{
	struct stp_hello query = {
		.flags = STP_HELLO_ROOM_QUERY,
		.source_qpn = pacer->source_qpn,
		.dest_qpn = pacer->dest_qpn,
		.cookie = pacer->cookie,
		.echo = pacer->spent,
	};

	pacer->spent_at_query = pacer->spent;
	pacer->queried_at = pacer->engine->now;
	pacer->unanswered_since = stp_min(pacer->unanswered_since, pacer->queried_at);
	stp_hello_send(pacer->engine, &pacer->address, &query, NULL);
}

static struct stp_room room(struct stp_link *link)
{
	struct stp_pacer *pacer = stp_container_of(link, struct stp_pacer, link);
	struct stp_room left = pacer->inner->ops->room(pacer->inner);
	u64 now = pacer->engine->now;

	link->drained_at = pacer->inner->drained_at;
	if (stp_excess(now, pacer->unanswered_since) > TIMEOUT) {
		pacer->limit = pacer->spent;
		return left;
	}
	if (!stp_before(pacer->limit, pacer->spent + LARGEST_PACKET)) {
		left.bytes = stp_min(left.bytes, pacer->limit - pacer->spent);
		return left;
	}
	if (pacer->unanswered_since == STP_NEVER || now - pacer->queried_at > QUERY_TIMEOUT)
		ask_for_room(pacer);
	link->drained_at = now;
	return (struct stp_room){};
}

static u32 send_packets(const struct stp_route *route, const struct stp_qp *qp,
			const struct stp_packet *packets, u32 count)
{
	struct stp_pacer *pacer = stp_container_of(route->link, struct stp_pacer, link);
	struct stp_route direct = *route;
	u32 sent;

	direct.link = pacer->inner;
	sent = direct.link->ops->send(&direct, qp, packets, count);
	for (u32 i = 0; i < sent; i++)
		pacer->spent += packets[i].length + PACKET_CHARGE;
	pacer->address = qp->attr.address;
	pacer->source_qpn = qp->qpn;
	pacer->dest_qpn = packets->dest_qpn;
	if (pacer->spent - pacer->spent_at_query > qp->engine->config.receive_budget / 4)
		ask_for_room(pacer);
	return sent;
}

static const struct stp_link_ops pacer_ops = { .room = room, .send = send_packets };

static struct stp_list *bucket_of(struct stp_engine *engine, u32 cookie)
{
	return &engine->pacers[(cookie >> 1) % STP_PACER_BUCKETS];
}

void stp_pacer_apply(struct stp_pacer *pacer, struct stp_engine *engine, enum stp_qp_type type,
		     u32 qpn, struct stp_route *route)
{
	if (type == STP_QP_RC || qpn == STP_GSI_QPN ||
	    stp_gid_is_multicast(&route->ends.destination))
		return;
	if (!pacer->engine) {
		stp_link_init(&pacer->link, &pacer_ops);
		pacer->inner = route->link;
		pacer->engine = engine;
		pacer->cookie = stp_host_random(engine) | 1;
		/* The peer's queue is likely the size of ours. */
		pacer->limit = stp_max(engine->config.receive_budget, LARGEST_PACKET);
		pacer->unanswered_since = STP_NEVER;
		stp_list_append(bucket_of(engine, pacer->cookie), &pacer->node);
	}
	route->link = &pacer->link;
}

void stp_pacer_retire(struct stp_pacer *pacer)
{
	if (pacer->engine)
		stp_list_remove(&pacer->node);
}

static void take_answer(struct stp_engine *engine, const struct stp_gid *from,
			const struct stp_hello *answer)
{
	struct stp_pacer *pacer;

	stp_list_for_each(pacer, bucket_of(engine, answer->cookie), node) {
		if (pacer->cookie != answer->cookie || (!stp_gid_is_zero(&pacer->address.gid) &&
							!stp_gid_equal(&pacer->address.gid, from)))
			continue;
		pacer->limit = answer->echo + stp_min(answer->credit, LARGEST_CREDIT);
		pacer->unanswered_since = STP_NEVER;
	}
}

static void answer_query(struct stp_engine *engine, const struct stp_address *back,
			 const struct stp_hello *query, u32 credit)
{
	struct stp_hello answer = *query;

	answer.flags = STP_HELLO_ROOM_ANSWER;
	answer.source_qpn = query->dest_qpn;
	answer.dest_qpn = query->source_qpn;
	answer.credit = credit;
	stp_hello_send(engine, back, &answer, NULL);
}

bool stp_pacing_receive(struct stp_engine *engine, const struct stp_address *back,
			const u8 mad[STP_MAD_SIZE], u32 room_left)
{
	struct stp_hello hello;
	u32 flags = stp_hello_parse(&hello, mad) ? hello.flags : 0;

	if (flags & STP_HELLO_ROOM_ANSWER)
		take_answer(engine, &back->gid, &hello);
	else if (flags & STP_HELLO_ROOM_QUERY)
		answer_query(engine, back, &hello, room_left);
	return flags & (STP_HELLO_ROOM_ANSWER | STP_HELLO_ROOM_QUERY);
}

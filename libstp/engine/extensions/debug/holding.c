// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "holding.h"

#include "libstp/engine/verbs/qp.h"
#include "taps.h"

#define MOST_FOR_QP	(4U << 20)
#define MOST_FOR_ENGINE (64U << 20)
#define RETRY_WAIT	(200 * STP_USEC)

struct held {
	struct stp_list node;
	u64 due;
	struct stp_address address; /* a datagram's, since its QP may have turned elsewhere */
	struct stp_packet packet;
	struct stp_span span;
	u8 payload[];
};

static struct held *first_held(const struct stp_qp *qp)
{
	return stp_list_first(&qp->injector->held, struct held, node);
}

static u32 size_of(const struct stp_packet *packet)
{
	return sizeof(struct held) + packet->length;
}

static void enqueue(struct stp_qp *qp, struct held *held)
{
	struct stp_list *list = &qp->injector->held, *later = list;

	while (later->prev != list &&
	       stp_container_of(later->prev, struct held, node)->due > held->due)
		later = later->prev;
	stp_list_append(later, &held->node);
	qp->injector->held_bytes += size_of(&held->packet);
	qp->user->held_bytes += size_of(&held->packet);
	qp->engine->inspection.held_bytes += size_of(&held->packet);
	stp_qp_wake_at(qp, held->due);
}

static void discard(struct stp_qp *qp, struct held *held)
{
	qp->injector->held_bytes -= size_of(&held->packet);
	qp->user->held_bytes -= size_of(&held->packet);
	qp->engine->inspection.held_bytes -= size_of(&held->packet);
	stp_list_remove(&held->node);
	stp_host_free(held);
}

static u32 most_for_user(const struct stp_qp *qp)
{
	return qp->user->most_held ? qp->user->most_held : ~0U;
}

int stp_hold(struct stp_qp *qp, const struct stp_packet *packet, u64 due)
{
	bool has_room = qp->engine->inspection.held_bytes < MOST_FOR_ENGINE &&
			qp->user->held_bytes + size_of(packet) <= most_for_user(qp);
	struct held *held = has_room ? stp_host_alloc(size_of(packet)) : NULL;

	if (!held) {
		stp_count(qp->engine, STP_CTR_INJECTED_LOSSES, 1);
		return -ENOMEM;
	}
	if (stp_payload_copy(packet, held->payload, packet->length)) {
		stp_host_free(held);
		return -EFAULT;
	}
	held->due = due;
	held->address = qp->attr.address;
	held->span =
		(struct stp_span){ .address = (uintptr_t)held->payload, .length = packet->length };
	held->packet = *packet;
	held->packet.form = STP_PAYLOAD_SPANS;
	held->packet.spans = &held->span;
	held->packet.num_spans = packet->length != 0;
	enqueue(qp, held);
	return 0;
}

/* Since it was cut, the peer has gone back to plain RoCEv2 or the ring has been narrowed. */
static bool is_too_long(const struct stp_qp *qp, const struct held *held)
{
	return qp->type != STP_QP_UD && held->packet.length > stp_qp_max_payload(qp);
}

/* Fills the engine's batch with those that are due and fit. Datagrams go one at a time. */
static struct stp_batch gather(struct stp_qp *qp, struct stp_link *link, u64 time)
{
	struct stp_batch batch = { qp->engine->tx.packets, 0 };
	u32 most = qp->type == STP_QP_UD ? 1 : STP_BURST_PACKETS;
	struct stp_room room = link->ops->room(link);
	struct held *held;

	stp_list_for_each(held, &qp->injector->held, node) {
		u32 bytes = held->packet.length ? held->packet.length + STP_PACKET_OVERHEAD : 0;

		/* A peer's windows may never again be as wide as when the packet was cut. */
		if (!batch.count && room.bytes && stp_link_is_lossless(link) && !link->is_local)
			bytes = stp_min(bytes, room.bytes);
		if (held->due > time || batch.count == stp_min(most, room.packets) ||
		    bytes > room.bytes || is_too_long(qp, held))
			break;
		room.bytes -= bytes;
		batch.packets[batch.count++] = held->packet;
	}
	return batch;
}

static u32 send_on(struct stp_qp *qp, const struct stp_route *route, u64 time)
{
	struct stp_batch batch = gather(qp, route->link, time);
	bool is_cut_off = stp_is_cut_off(qp);

	stp_tap_outgoing(qp, route, batch, is_cut_off ? STP_RECORD_DROPPED : STP_RECORD_SENT);
	if (is_cut_off) {
		stp_count(qp->engine, STP_CTR_INJECTED_LOSSES, batch.count);
	} else if (batch.count) {
		route->link->ops->send(route, qp, batch.packets, batch.count);
		stp_qp_count_sent(qp, batch.count, stp_payload_bytes(batch.packets, batch.count));
	}
	return batch.count;
}

/* Returns how many it is done with. */
static u32 send_some(struct stp_qp *qp, const struct held *first, u64 time)
{
	struct stp_route route;
	u32 count;

	if (is_too_long(qp, first)) {
		stp_count(qp->engine, STP_CTR_INJECTED_LOSSES, 1);
		return 1;
	}
	if (qp->type != STP_QP_UD)
		return send_on(qp, &qp->route, time);
	if (stp_host_get_route(qp, &first->address, first->packet.dest_qpn, &route))
		return 1;
	count = send_on(qp, &route, time);
	stp_host_put_route(qp->engine, &route);
	return count;
}

/* Returns whether the link had room for any. */
static bool send_batch(struct stp_qp *qp, u64 time)
{
	u32 count = send_some(qp, first_held(qp), time);
	struct held *held, *next;
	u32 left = count;

	stp_list_for_each_safe(held, next, &qp->injector->held, node) {
		if (!left--)
			break;
		discard(qp, held);
	}
	return count;
}

u64 stp_held_deadline(const struct stp_qp *qp)
{
	return first_held(qp) ? first_held(qp)->due : STP_NEVER;
}

void stp_held_release(struct stp_qp *qp)
{
	struct stp_tx *tx = &qp->engine->tx;
	u64 now = qp->engine->now;

	if (stp_held_deadline(qp) <= now && !send_batch(qp, now))
		stp_qp_wake_at(qp, now + RETRY_WAIT);
	else
		stp_qp_wake_at(qp, stp_held_deadline(qp));
	if (qp->injector->held_bytes > stp_min(MOST_FOR_QP, most_for_user(qp) / 2)) {
		tx->room = qp->route.link->ops->room(qp->route.link);
		tx->room.bytes = 0;
		tx->has_room = true;
	}
}

void stp_held_flush(struct stp_qp *qp)
{
	struct held *held, *next;

	while (!stp_list_empty(&qp->injector->held) && send_batch(qp, STP_NEVER))
		;
	stp_list_for_each_safe(held, next, &qp->injector->held, node) {
		stp_count(qp->engine, STP_CTR_INJECTED_LOSSES, 1);
		discard(qp, held);
	}
}

void stp_held_hasten(struct stp_qp *qp, u64 latest)
{
	struct held *held;

	stp_list_for_each(held, &qp->injector->held, node)
		held->due = stp_min(held->due, latest);
	stp_qp_wake_at(qp, stp_held_deadline(qp));
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "run.h"

#include "liveness.h"
#include "multicast.h"
#include "qp_life.h"
#include "stage_lists.h"

#define MOST_REFRESHED 4

void stp_engine_init(struct stp_engine *engine, const struct stp_engine_config *config, u64 now)
{
	engine->config = *config;
	engine->now = now;
	stp_list_init(&engine->ready_qps);
	stp_list_init(&engine->blocked_links);
	stp_list_init(&engine->groups);
	stp_list_init(&engine->woken_links);
	stp_list_init(&engine->links_to_flush);
	engine->keys.salt = stp_host_random(engine);
}

void stp_engine_free(struct stp_engine *engine)
{
	stp_keys_free(&engine->keys);
	stp_timers_free(&engine->timers);
}

static bool belong_together(const struct stp_packet *a, const struct stp_packet *b)
{
	return a->dest_qpn == b->dest_qpn && a->origin == b->origin && a->pkey == b->pkey &&
	       !((a->traits ^ b->traits) & STP_CLASS_MASK) &&
	       !((a->opcode ^ b->opcode) & STP_WIRE_TRANSPORT_MASK);
}

void stp_engine_receive(struct stp_engine *engine, struct stp_packet *packets, u32 count)
{
	while (count) {
		struct stp_batch batch = { packets, 1 };
		struct stp_qp *qp = stp_engine_find_qp(engine, packets->dest_qpn);

		while (batch.count < count && belong_together(packets, packets + batch.count))
			batch.count++;
		if (unlikely(packets->traits & STP_IS_FOR_LINK))
			stp_liveness_receive(engine, batch);
		else if (likely(qp))
			stp_stages_receive(qp, batch);
		else if (packets->dest_qpn != STP_MULTICAST_QPN ||
			 !stp_multicast_receive(engine, batch))
			stp_batch_drop(engine, batch, STP_CTR_RX_UNKNOWN_QP);
		packets += batch.count;
		count -= batch.count;
	}
}

static void take_turn(struct stp_qp *qp)
{
	const struct stp_tx *tx = &qp->engine->tx;

	stp_stages_transmit(qp);
	/* A batch of short packets fills little of what a link that gathers can send at once. */
	if (tx->more && tx->is_full && qp->route.link && qp->route.link->ops->flush)
		stp_stages_transmit(qp);
	if (tx->more) {
		stp_qp_schedule(qp);
		if (qp->route.link)
			qp->route.link->has_more = true;
	} else if (unlikely(tx->blocked)) {
		stp_qp_block(qp);
	}
}

/* Returns false if it found no room at all. */
static bool resume_qp(struct stp_qp *qp)
{
	const struct stp_tx *tx = &qp->engine->tx;

	stp_stages_transmit(qp);
	if (tx->blocked && stp_list_linked(&qp->blocked_node))
		return false;
	stp_qp_unblock(qp);
	qp->engine->resumptions++;
	if (tx->more || tx->blocked)
		stp_qp_schedule(qp);
	return true;
}

/*
 * Serves a link's waiting QPs in turn, until one finds no room. A datagram may turn its QP to
 * another link, so once the last has run this link may be gone.
 */
static void resume_link(struct stp_engine *engine, struct stp_link *link)
{
	for (bool is_last = false; !is_last;) {
		struct stp_list *first = link->blocked_qps.next;

		is_last = first->next == &link->blocked_qps;
		if (unlikely(first == &link->pings.node)
			    ? stp_liveness_answer(engine, link)
			    : resume_qp(stp_container_of(first, struct stp_qp, blocked_node)))
			continue;
		if (link->is_polled && !stp_list_linked(&link->blocked_node))
			stp_list_append(&engine->blocked_links, &link->blocked_node);
		return;
	}
}

static void resume_links(struct stp_engine *engine, struct stp_list *links)
{
	struct stp_link *link;
	struct stp_list turn;

	if (likely(stp_list_empty(links)))
		return;
	stp_list_move_all(&turn, links);
	while ((link = stp_list_first(&turn, struct stp_link, blocked_node))) {
		stp_list_remove(&link->blocked_node);
		resume_link(engine, link);
	}
}

static void flush_links(struct stp_engine *engine)
{
	struct stp_link *link;

	while (unlikely(
		link = stp_list_first(&engine->links_to_flush, struct stp_link, flush_node))) {
		stp_list_remove(&link->flush_node);
		if (link->ops->flush)
			link->ops->flush(link);
		link->has_more = false;
		if (unlikely(link->pings.queued != link->pings.received))
			stp_liveness_queue_answer(engine, link);
	}
}

bool stp_engine_transmit(struct stp_engine *engine)
{
	struct stp_list *last;
	struct stp_qp *qp;

	resume_links(engine, &engine->blocked_links);
	resume_links(engine, &engine->woken_links);
	last = engine->ready_qps.prev;
	while ((qp = stp_list_first(&engine->ready_qps, struct stp_qp, ready_node))) {
		stp_list_remove(&qp->ready_node);
		take_turn(qp);
		if (&qp->ready_node == last)
			break;
	}
	flush_links(engine);
	return stp_engine_is_ready(engine);
}

static void fire_first_timer(struct stp_engine *engine)
{
	struct stp_engine_timer *timer =
		stp_container_of(engine->timers.heap[0], struct stp_engine_timer, timer);

	stp_timer_cancel(&engine->timers, &timer->timer);
	timer->expire(timer);
}

void stp_engine_run_timers(struct stp_engine *engine)
{
	while (stp_engine_deadline(engine) <= engine->now)
		fire_first_timer(engine);
}

void stp_engine_refresh_deadline(struct stp_engine *engine)
{
	u64 deadline = 0;

	for (u32 i = 0; i < MOST_REFRESHED && engine->timers.count; i++) {
		if (deadline == stp_engine_deadline(engine))
			break;
		deadline = stp_engine_deadline(engine);
		fire_first_timer(engine);
	}
	stp_engine_transmit(engine);
}

void stp_engine_fail(struct stp_engine *engine)
{
	struct stp_qp *qp;

	stp_engine_for_each_qp(engine, qp)
		if (qp->attr.state != STP_QP_RESET)
			stp_qp_fail(qp);
}

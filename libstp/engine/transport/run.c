// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "libstp/engine/verbs/engine.h"

#include "libstp/engine/extensions/debug/faults.h"
#include "libstp/engine/extensions/long/long.h"
#include "libstp/engine/verbs/multicast.h"
#include "libstp/engine/verbs/qp.h"
#include "libstp/engine/scheduled/scheduled.h"

void stp_engine_init(struct stp_engine *engine, const struct stp_engine_config *config, u64 now)
{
	engine->config = *config;
	engine->now = now;
	stp_list_init(&engine->ready_qps);
	stp_list_init(&engine->blocked_links);
	stp_list_init(&engine->groups);
	for (u32 i = 0; i < STP_PACER_BUCKETS; i++)
		stp_list_init(&engine->pacers[i]);
	stp_grant_pool_init(&engine->grants, config->receive_budget);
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
		if (likely(qp))
			stp_stages_receive(qp, batch);
		else if (packets->dest_qpn != STP_MULTICAST_QPN ||
			 !stp_multicast_receive(engine, batch))
			stp_count(engine, STP_CTR_RX_UNKNOWN_QP, batch.count);
		packets += batch.count;
		count -= batch.count;
	}
}

/*
 * Serves a link's waiting QPs in turn, until one finds no room at all. A datagram may turn its QP
 * to another link, so once the last has run this link may be gone.
 */
static void resume_link(struct stp_engine *engine, struct stp_link *link)
{
	for (bool is_last = false; !is_last;) {
		struct stp_qp *qp =
			stp_container_of(link->blocked_qps.next, struct stp_qp, blocked_node);

		is_last = qp->blocked_node.next == &link->blocked_qps;
		stp_stages_transmit(qp);
		if (engine->tx.blocked && stp_list_linked(&qp->blocked_node))
			return;
		stp_qp_unblock(qp);
		engine->resumptions++;
		if (engine->tx.more || engine->tx.blocked)
			stp_qp_schedule(qp);
	}
}

bool stp_engine_transmit(struct stp_engine *engine)
{
	struct stp_link *link, *next_link;
	struct stp_list *last;
	struct stp_qp *qp;

	stp_list_for_each_safe(link, next_link, &engine->blocked_links, blocked_node)
		resume_link(engine, link);

	last = engine->ready_qps.prev;
	while ((qp = stp_list_first(&engine->ready_qps, struct stp_qp, ready_node))) {
		stp_list_remove(&qp->ready_node);
		stp_qp_transmit(qp);
		if (&qp->ready_node == last)
			break;
	}
	return stp_engine_is_ready(engine);
}

void stp_engine_run_timers(struct stp_engine *engine)
{
	while (stp_engine_deadline(engine) <= engine->now) {
		struct stp_qp *qp = stp_container_of(engine->timers.heap[0], struct stp_qp, timer);
		struct stp_counters *outer = stp_count_into(engine, qp->tally);

		stp_timer_cancel(&engine->timers, &qp->timer);
		stp_requester_expire(qp);
		stp_ack_delay_expire(qp);
		if (qp->scheduled)
			stp_scheduled_expire(qp);
		if (qp->longs)
			stp_long_expire(qp);
		if (qp->injector)
			stp_injector_expire(qp);
		stp_count_into(engine, outer);
	}
}

void stp_engine_fail(struct stp_engine *engine)
{
	struct stp_qp *qp;

	stp_engine_for_each_qp(engine, qp)
		if (qp->attr.state != STP_QP_RESET)
			stp_qp_fail(qp);
}

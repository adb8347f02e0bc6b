// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "stage_lists.h"

#include "fast_send.h"
#include "libstp/engine/verbs/extension.h"
#include "stages.h"

static void keep(struct stp_engine *engine, const struct stp_stage_list *list,
		 struct stp_stage_ids *ids)
{
	ids->count = list->count;
	for (u32 i = 0; i < list->count; i++) {
		ids->id[i] = list->stages[i]->id;
		engine->stages[ids->id[i]] = list->stages[i];
	}
}

static enum stp_path_kind path_of(const struct stp_qp *qp)
{
	if (qp->type == STP_QP_UD || !qp->route.link)
		return STP_PATH_NONE;
	return stp_link_is_local(qp->route.link) ? STP_PATH_LOCAL : STP_PATH_UDP;
}

static void summarise(const struct stp_qp *qp, struct stp_qp_summary *summary)
{
	summary->state = qp->attr.state;
	summary->path = path_of(qp);
	summary->source = qp->route.ends.source;
	summary->peer = qp->route.ends.destination;
	summary->peer_qpn = qp->attr.dest_qpn;
	summary->receive_list = qp->receive_list;
	summary->transmit_list = qp->transmit_list;
}

/* Returns whether any was added. */
static bool extend(const struct stp_qp *qp, enum stp_stage_place place, struct stp_stage_list *list,
		   bool is_wanted)
{
	u32 before = list->count;

	if (is_wanted)
		STP_EXTENSIONS_CALL(compose, qp, place, list);
	return list->count != before;
}

void stp_stages_compose(struct stp_qp *qp)
{
	struct stp_stage_list list, *rx = &list, *tx = &list;
	u32 state = qp->attr.state;
	bool receiving = stp_qp_is_receiving(qp), sending = stp_qp_is_sending(qp);
	bool reliable = qp->type == STP_QP_RC;
	bool may_ack = reliable && qp->route.link;
	bool emits = sending || may_ack, is_extended;

	rx->count = 0;
	is_extended = extend(qp, STP_RECEIVE_FIRST, rx, true);
	stp_stage_add(rx, &stp_admit_stage, receiving);
	qp->receive_list.gates = rx->count;
	stp_stage_add(rx, &stp_establish_stage,
		      state == STP_QP_RTR && qp->type != STP_QP_UD && !qp->established);
	stp_stage_add(rx, &stp_responder_stage, receiving && reliable);
	stp_stage_add(rx, &stp_completer_stage, sending && reliable);
	extend(qp, STP_RECEIVE_LAST, rx, receiving && reliable);
	stp_stage_add(rx, &stp_uc_responder_stage, receiving && qp->type == STP_QP_UC);
	stp_stage_add(rx, &stp_ud_responder_stage, receiving && qp->type == STP_QP_UD);
	keep(qp->engine, rx, &qp->receive_list);

	tx->count = 0;
	is_extended |= extend(qp, STP_TRANSMIT_FIRST, tx, true);
	stp_stage_add(tx, &stp_replies_stage, receiving && reliable && qp->responder.replies);
	stp_stage_add(tx, &stp_requester_stage, sending && reliable);
	stp_stage_add(tx, &stp_unreliable_stage, sending && !reliable);
	stp_stage_add(tx, &stp_ack_delay_stage,
		      may_ack && qp->engine->config.delays_acks &&
			      !stp_link_is_local(qp->route.link));
	stp_stage_add(tx, &stp_acknowledge_stage, may_ack);
	is_extended |= extend(qp, STP_TRANSMIT_OWN, tx, receiving);
	is_extended |= extend(qp, STP_TRANSMIT_FILTER, tx, emits);
	stp_stage_add(tx, &stp_emit_stage, emits);
	stp_stage_add(tx, &stp_retire_stage, receiving);
	stp_stage_add(tx, &stp_flush_stage, state == STP_QP_SQE || state == STP_QP_ERR);
	keep(qp->engine, tx, &qp->transmit_list);
	qp->is_plain = may_ack && qp->route.link->ops->fast_path && !is_extended &&
		       (state == STP_QP_RTS || (state == STP_QP_RTR && qp->established));
	qp->lists_stale = false;
	if (qp->summary)
		summarise(qp, qp->summary);
}

void stp_batch_consume(struct stp_qp *qp, struct stp_batch *batch,
		       void (*handle)(struct stp_qp *qp, const struct stp_packet *packet))
{
	while (batch->count && !qp->lists_stale) {
		batch->count--;
		handle(qp, batch->packets++);
	}
}

void stp_batch_drop(struct stp_engine *engine, struct stp_batch batch, enum stp_counter reason)
{
	struct stp_link *link = batch.packets->origin->link;

	stp_count(engine, reason, batch.count);
	if (link && batch.packets->traits & STP_IS_REQUEST)
		link->has_strayed = true;
}

void stp_stages_receive(struct stp_qp *qp, struct stp_batch batch)
{
	const struct stp_stage *const *stages = qp->engine->stages;
	const struct stp_stage_ids *list = &qp->receive_list;
	bool is_inside = false;
	u32 class = batch.packets->traits & STP_CLASS_MASK;
	struct stp_counters *outer = stp_count_into(qp->engine, qp->tally);

	do {
		if (unlikely(qp->lists_stale))
			stp_stages_compose(qp);
		for (u32 i = is_inside ? list->gates : 0;
		     i < list->count && batch.count && !qp->lists_stale; i++)
			if (stages[list->id[i]]->classes & class)
				stages[list->id[i]]->run(qp, &batch);
		is_inside = true;
	} while (unlikely(batch.count && qp->lists_stale));
	if (unlikely(batch.count))
		stp_batch_drop(qp->engine, batch, STP_CTR_RX_UNEXPECTED);
	stp_count_into(qp->engine, outer);
}

static STP_NOINLINE void run_transmit_list(struct stp_qp *qp)
{
	const struct stp_stage *const *stages = qp->engine->stages;
	const struct stp_stage_ids *list = &qp->transmit_list;
	struct stp_tx *tx = &qp->engine->tx;
	struct stp_counters *outer = stp_count_into(qp->engine, qp->tally);

	do {
		if (unlikely(qp->lists_stale))
			stp_stages_compose(qp);
		stp_tx_begin(tx);
		for (u32 i = 0; i < list->count && !qp->lists_stale; i++)
			stages[list->id[i]]->run(qp, &tx->batch);
	} while (unlikely(qp->lists_stale));
	stp_count_into(qp->engine, outer);
}

void stp_stages_transmit(struct stp_qp *qp)
{
	if (!stp_fast_may_send(qp) || !qp->route.link->ops->fast_path(qp))
		run_transmit_list(qp);
}

void stp_stages_emit(struct stp_qp *qp)
{
	struct stp_batch *batch = &qp->engine->tx.batch;
	struct stp_link *link = qp->route.link;
	struct stp_stage_list filters;

	filters.count = 0;
	extend(qp, STP_TRANSMIT_FILTER, &filters, stp_qp_is_inspected(qp));
	for (u32 i = 0; i < filters.count; i++)
		filters.stages[i]->run(qp, batch);
	stp_emit_stage.run(qp, batch);
	if (link->ops->flush && stp_list_linked(&link->flush_node))
		link->ops->flush(link);
}

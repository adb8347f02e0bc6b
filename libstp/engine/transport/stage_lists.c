// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "stage_lists.h"

#include "libstp/engine/extensions/debug/faults.h"
#include "libstp/engine/extensions/debug/taps.h"
#include "libstp/engine/extensions/long/long.h"
#include "libstp/engine/verbs/qp.h"
#include "libstp/engine/extensions/regions/opening.h"
#include "libstp/engine/scheduled/scheduled.h"
#include "fast_send.h"
#include "stages.h"

static void append(struct stp_stage_list *list, const struct stp_stage *stage, bool wanted)
{
	if (wanted)
		list->stages[list->count++] = stage;
}

static void name_stages(const struct stp_stage_list *list, char names[STP_STAGE_NAMES_SIZE])
{
	u32 used = 0;

	for (u32 i = 0; i < list->count; i++) {
		if (i && used < STP_STAGE_NAMES_SIZE - 1)
			names[used++] = ' ';
		for (const char *c = list->stages[i]->name; *c && used < STP_STAGE_NAMES_SIZE - 1;)
			names[used++] = *c++;
	}
	names[used] = 0;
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
	name_stages(&qp->receive_list, summary->receive_list);
	name_stages(&qp->transmit_list, summary->transmit_list);
}

void stp_stages_compose(struct stp_qp *qp)
{
	struct stp_stage_list *rx = &qp->receive_list, *tx = &qp->transmit_list;
	u32 state = qp->attr.state;
	bool receiving = state >= STP_QP_RTR && state != STP_QP_ERR;
	bool sending = state == STP_QP_RTS || state == STP_QP_SQD;
	bool reliable = qp->type == STP_QP_RC;
	bool scheduled = receiving && qp->scheduled;
	bool agreed = scheduled && stp_scheduled_agreed(qp);
	bool may_ack = reliable && qp->route.link;
	bool emits = sending || may_ack;

	rx->count = 0;
	append(rx, &stp_receive_fault_stage, qp->injector);
	append(rx, &stp_receive_tap_stage, qp->taps);
	append(rx, &stp_admit_stage, receiving);
	rx->gates = rx->count;
	append(rx, &stp_establish_stage,
	       state == STP_QP_RTR && qp->type != STP_QP_UD && !qp->established);
	append(rx, &stp_responder_stage, receiving && reliable);
	append(rx, &stp_completer_stage, sending && reliable);
	append(rx, &stp_scheduled_stage, scheduled);
	append(rx, &stp_opening_stage, receiving && reliable);
	append(rx, &stp_long_receive_stage, receiving && reliable);
	append(rx, &stp_uc_responder_stage, receiving && qp->type == STP_QP_UC);
	append(rx, &stp_ud_responder_stage, receiving && qp->type == STP_QP_UD);

	tx->count = 0;
	append(tx, &stp_release_stage, qp->injector);
	append(tx, &stp_replies_stage, receiving && reliable && qp->responder.replies);
	append(tx, &stp_requester_stage, sending && reliable);
	append(tx, &stp_unreliable_stage, sending && !reliable);
	append(tx, &stp_grant_stage, agreed);
	append(tx, &stp_data_stage, agreed);
	append(tx, &stp_ack_delay_stage,
	       may_ack && qp->engine->config.delays_acks && !stp_link_is_local(qp->route.link));
	append(tx, &stp_acknowledge_stage, may_ack);
	append(tx, &stp_long_transmit_stage, receiving && qp->longs);
	append(tx, &stp_transmit_fault_stage, emits && qp->injector);
	append(tx, &stp_transmit_tap_stage, emits && qp->taps);
	append(tx, &stp_emit_stage, emits);
	append(tx, &stp_retire_stage, receiving);
	append(tx, &stp_flush_stage, state == STP_QP_SQE || state == STP_QP_ERR);
	qp->is_plain = reliable && may_ack && qp->route.link->ops->fast_path && !qp->scheduled &&
		       !qp->longs && !stp_qp_is_inspected(qp) &&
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

void stp_stages_receive(struct stp_qp *qp, struct stp_batch batch)
{
	const struct stp_stage_list *list = &qp->receive_list;
	bool is_inside = false;
	u32 class = batch.packets->traits & STP_CLASS_MASK;
	struct stp_counters *outer = stp_count_into(qp->engine, qp->tally);

	do {
		if (unlikely(qp->lists_stale))
			stp_stages_compose(qp);
		for (u32 i = is_inside ? list->gates : 0;
		     i < list->count && batch.count && !qp->lists_stale; i++)
			if (list->stages[i]->classes & class)
				list->stages[i]->run(qp, &batch);
		is_inside = true;
	} while (unlikely(batch.count && qp->lists_stale));
	if (unlikely(batch.count))
		stp_count(qp->engine, STP_CTR_RX_UNEXPECTED, batch.count);
	stp_count_into(qp->engine, outer);
}

static STP_NOINLINE void run_transmit_list(struct stp_qp *qp)
{
	const struct stp_stage_list *list = &qp->transmit_list;
	struct stp_tx *tx = &qp->engine->tx;
	struct stp_counters *outer = stp_count_into(qp->engine, qp->tally);

	do {
		if (unlikely(qp->lists_stale))
			stp_stages_compose(qp);
		stp_tx_begin(tx);
		for (u32 i = 0; i < list->count && !qp->lists_stale; i++)
			list->stages[i]->run(qp, &tx->batch);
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

	if (unlikely(qp->injector))
		stp_transmit_fault_stage.run(qp, batch);
	if (unlikely(qp->taps))
		stp_transmit_tap_stage.run(qp, batch);
	stp_emit_stage.run(qp, batch);
}

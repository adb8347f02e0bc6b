// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "faults.h"

#include "holding.h"
#include "libstp/engine/transport/qp_life.h"
#include "taps.h"

#define MOST_REORDERING STP_MSEC

/* SplitMix64. */
static u32 roll(struct stp_injector *injector, u32 sides)
{
	u64 x = injector->dice += 0x9e3779b97f4a7c15ULL;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
	x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
	return ((x ^ x >> 31) >> 32) * sides >> 32;
}

static bool befalls(struct stp_qp *qp, u32 chance, enum stp_counter counter)
{
	bool happens = chance && roll(qp->injector, STP_ALWAYS) < chance;

	stp_count(qp->engine, counter, happens);
	return happens;
}

static void start_afresh(const struct stp_qp *qp)
{
	struct stp_injector *injector = qp->injector;

	injector->dice = injector->faults.seed * 0xd1342543de82ef95ULL + qp->ordinal;
	injector->began = 0;
	injector->sent = 0;
}

static bool is_needed(const struct stp_qp *qp, const struct stp_faults *faults)
{
	return stp_faults_any(faults) || qp->engine->inspection.config.link_is_down;
}

static void retire_if_idle(struct stp_qp *qp)
{
	if (is_needed(qp, &qp->injector->faults) || !stp_list_empty(&qp->injector->held))
		return;
	stp_host_free(qp->injector);
	qp->injector = NULL;
	qp->lists_stale = true;
}

int stp_injector_set(struct stp_qp *qp, const struct stp_faults *faults)
{
	if (!qp->injector && !is_needed(qp, faults))
		return 0;
	if (!qp->injector) {
		qp->injector = stp_host_alloc(sizeof(*qp->injector));
		if (!qp->injector)
			return -ENOMEM;
		stp_list_init(&qp->injector->held);
		/* What a peer does in our memory by itself would pass no stage. */
		if (qp->route.link)
			stp_host_revoke(qp->engine, qp, 0);
	}
	if (stp_memcmp(&qp->injector->faults, faults, sizeof(*faults)) != 0) {
		qp->injector->faults = *faults;
		start_afresh(qp);
		stp_held_hasten(qp, qp->engine->now + faults->delay);
	}
	retire_if_idle(qp);
	return 0;
}

void stp_injector_reset(struct stp_qp *qp)
{
	if (!qp->injector)
		return;
	stp_held_flush(qp);
	start_afresh(qp);
	retire_if_idle(qp);
}

void stp_injector_expire(struct stp_qp *qp)
{
	if (qp->injector && stp_qp_is_due(qp, stp_held_deadline(qp)))
		stp_qp_schedule(qp);
}

bool stp_is_cut_off(const struct stp_qp *qp)
{
	const struct stp_injector *injector = qp->injector;
	u64 age = injector->began ? qp->engine->now - injector->began : 0;

	return qp->engine->inspection.config.link_is_down ||
	       (age >= injector->faults.outage_start &&
		age - injector->faults.outage_start < injector->faults.outage_length);
}

void stp_inject_error(struct stp_qp *qp)
{
	if (qp->attr.state == STP_QP_RESET || qp->attr.state == STP_QP_ERR)
		return;
	stp_counter_add(qp->tally, STP_CTR_INJECTED_ERRORS, 1);
	stp_host_async_event(qp->engine, STP_EVENT_QP_FATAL, qp->owner);
	stp_qp_fail(qp);
}

static void note_traffic(struct stp_qp *qp)
{
	if (!qp->injector->began)
		qp->injector->began = qp->engine->now;
}

static void fault_incoming(struct stp_qp *qp, struct stp_batch *batch)
{
	note_traffic(qp);
	if (!stp_is_cut_off(qp))
		return;
	stp_count(qp->engine, STP_CTR_INJECTED_LOSSES, batch->count);
	batch->count = 0;
}

const struct stp_stage stp_receive_fault_stage = { STP_STAGE_RECEIVE_FAULT, STP_CLASS_MASK,
						   fault_incoming };

static bool has_sent_its_last(const struct stp_qp *qp)
{
	const struct stp_injector *injector = qp->injector;

	return injector->faults.error_after && injector->sent >= injector->faults.error_after &&
	       qp->attr.state != STP_QP_ERR;
}

static void release(struct stp_qp *qp, struct stp_batch *batch)
{
	(void)batch;
	stp_held_release(qp);
	if (has_sent_its_last(qp))
		stp_inject_error(qp);
	else
		retire_if_idle(qp);
}

const struct stp_stage stp_release_stage = { .id = STP_STAGE_RELEASE, .run = release };

static bool survives(struct stp_qp *qp, struct stp_packet *packet)
{
	const struct stp_faults *faults = &qp->injector->faults;
	bool is_doomed = has_sent_its_last(qp) || stp_is_cut_off(qp);

	qp->injector->sent++;
	if (befalls(qp, is_doomed ? STP_ALWAYS : faults->loss, STP_CTR_INJECTED_LOSSES))
		return false;
	if (!befalls(qp, faults->corruption, STP_CTR_INJECTED_CORRUPTIONS))
		return true;
	packet->traits |= STP_IS_SPOILED;
	/* A local link has no ICRC, and both its ends count on one port. */
	stp_count(qp->engine, STP_CTR_RX_BAD_ICRC, stp_link_is_local(qp->route.link));
	return !stp_link_is_local(qp->route.link);
}

/* Returns whether it leaves now. */
static bool time_departure(struct stp_qp *qp, const struct stp_packet *packet)
{
	struct stp_injector *injector = qp->injector;
	u64 due = qp->engine->now + injector->faults.delay;

	if (befalls(qp, injector->faults.duplication, STP_CTR_INJECTED_DUPLICATES))
		stp_hold(qp, packet, due);
	if (befalls(qp, injector->faults.reordering, STP_CTR_INJECTED_REORDERINGS))
		due += 1 + roll(injector, MOST_REORDERING);
	/* Memory that is not there is for the link to find and report. */
	return due == qp->engine->now || stp_hold(qp, packet, due) == -EFAULT;
}

static void fault_outgoing(struct stp_qp *qp, struct stp_batch *batch)
{
	u32 kept = 0;

	for (u32 i = 0; i < batch->count; i++) {
		struct stp_packet *packet = &batch->packets[i];

		note_traffic(qp);
		if (!survives(qp, packet))
			stp_tap_outgoing(qp, &qp->route, (struct stp_batch){ packet, 1 },
					 STP_RECORD_DROPPED);
		else if (time_departure(qp, packet))
			batch->packets[kept++] = *packet;
	}
	batch->count = kept;
	if (has_sent_its_last(qp))
		stp_qp_schedule(qp);
}

const struct stp_stage stp_transmit_fault_stage = { .id = STP_STAGE_TRANSMIT_FAULT,
						    .run = fault_outgoing };

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "inspect.h"

#include "holding.h"
#include "taps.h"

static bool selects(const struct stp_selector *selector, const struct stp_qp *qp)
{
	return stp_selects(selector, qp->user->process, qp->qpn);
}

/* QP1 serves everybody, so it must be named. */
static bool endangers(const struct stp_selector *selector, const struct stp_qp *qp)
{
	return selects(selector, qp) && (qp->qpn != STP_GSI_QPN || selector->qpn);
}

static int cover(struct stp_qp *qp)
{
	const struct stp_inspection *inspection = &qp->engine->inspection;
	const struct stp_debug_config *config = &inspection->config;
	bool is_ordered = stp_faults_any(&config->faults) && endangers(&config->faulted, qp);

	qp->taps = 0;
	for (u32 i = 0; i < STP_MAX_TAPS; i++)
		if (inspection->taps[i] && selects(&inspection->taps[i]->spec.selector, qp))
			qp->taps |= 1 << i;
	return stp_injector_set(qp, is_ordered ? &config->faults : &qp->user->faults);
}

int stp_inspection_apply(struct stp_engine *engine)
{
	struct stp_qp *qp;
	int error = 0;

	stp_engine_for_each_qp(engine, qp) {
		if (cover(qp))
			error = -ENOMEM;
		stp_stages_compose(qp);
	}
	return error;
}

void stp_inspection_fail_qps(struct stp_engine *engine, const struct stp_selector *selector)
{
	struct stp_qp *qp;

	stp_engine_for_each_qp(engine, qp) {
		if (qp->qpn != STP_GSI_QPN && selects(selector, qp))
			stp_inject_error(qp);
	}
}

void stp_inspection_flush(struct stp_engine *engine)
{
	struct stp_qp *qp;

	if (!engine->inspection.held_bytes)
		return;
	stp_engine_for_each_qp(engine, qp) {
		if (qp->injector)
			stp_held_flush(qp);
	}
}

static void compose(const struct stp_qp *qp, enum stp_stage_place place,
		    struct stp_stage_list *list)
{
	if (place == STP_RECEIVE_FIRST) {
		stp_stage_add(list, &stp_receive_fault_stage, qp->injector);
		stp_stage_add(list, &stp_receive_tap_stage, qp->taps);
	} else if (place == STP_TRANSMIT_FIRST) {
		stp_stage_add(list, &stp_release_stage, qp->injector);
	} else if (place == STP_TRANSMIT_FILTER) {
		stp_stage_add(list, &stp_transmit_fault_stage, qp->injector);
		stp_stage_add(list, &stp_transmit_tap_stage, qp->taps);
	}
}

static void destroy(struct stp_qp *qp)
{
	stp_host_free(qp->injector);
}

const struct stp_extension stp_debug_extension = {
	.create = cover,
	.compose = compose,
	.expire = stp_injector_expire,
	.reset = stp_injector_reset,
	.destroy = destroy,
	.complete = stp_tap_completion,
};

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "qp_life.h"

#include "libstp/engine/verbs/extension.h"
#include "libstp/engine/verbs/queue_sizes.h"
#include "libstp/engine/verbs/ring_memory.h"
#include "libstp/engine/verbs/windows.h"
#include "message.h"
#include "requester.h"
#include "stages.h"

static int check_init(const struct stp_qp_init *init)
{
	if (init->type < STP_QP_RC || init->type > STP_QP_UD)
		return -EOPNOTSUPP;
	if (!init->send_cq || !init->recv_cq || !stp_qp_caps_fit(&init->caps, init->srq))
		return -EINVAL;
	return init->pd->engine->num_qps == STP_MAX_QPS ? -ENOMEM : 0;
}

static void enrol(struct stp_qp *qp, const struct stp_qp_init *init)
{
	struct stp_engine *engine = init->pd->engine;
	struct stp_qp **bucket = &engine->qps[init->qpn % STP_QP_BUCKETS];

	qp->engine = engine;
	qp->qpn = init->qpn;
	qp->type = init->type;
	qp->signal_all = init->signal_all;
	qp->shares_rq = init->srq;
	qp->owner = init->owner;
	qp->tag = init->tag;
	qp->counters = init->counters ? init->counters : &engine->scratch.unread_counters;
	qp->tally = init->tally ? init->tally : engine->config.counters;
	qp->summary = init->summary;
	qp->ack_record = init->type == STP_QP_RC ? init->ack_record : NULL;
	qp->user = init->user ? init->user : &engine->own_user;
	qp->ordinal = qp->user->num_created++;
	qp->pd = init->pd;
	qp->send_cq = init->send_cq;
	qp->recv_cq = init->recv_cq;
	stp_list_init(&qp->ready_node);
	stp_list_init(&qp->blocked_node);
	qp->pd->users++;
	qp->send_cq->users++;
	qp->recv_cq->users++;
	qp->rq->users++;
	qp->bucket_next = *bucket;
	*bucket = qp;
	engine->num_qps++;
}

static void expire(struct stp_engine_timer *timer)
{
	struct stp_qp *qp = stp_container_of(timer, struct stp_qp, timer);
	struct stp_counters *outer = stp_count_into(qp->engine, qp->tally);

	stp_requester_lapse(qp);
	stp_requester_expire(qp);
	stp_unreliable_expire(qp);
	stp_ack_delay_expire(qp);
	STP_EXTENSIONS_CALL(expire, qp);
	stp_count_into(qp->engine, outer);
}

int stp_qp_create(const struct stp_qp_init *init, struct stp_qp **created)
{
	struct stp_engine *engine = init->pd->engine;
	u32 max_sge = init->srq ? init->srq->max_sge : init->caps.max_recv_sge;
	struct stp_qp *qp;
	int error = check_init(init);

	if (error)
		return error;
	qp = stp_host_alloc(sizeof(*qp) + max_sge * sizeof(struct stp_sge));
	if (!qp || stp_engine_add_timer(engine, &qp->timer, expire)) {
		stp_host_free(qp);
		return -ENOMEM;
	}
	qp->rq = init->srq;
	error = stp_sq_init(&qp->sq, &init->caps);
	if (!error && !init->srq)
		error = stp_rq_create(init->pd, init->caps.max_recv_wr, max_sge, &qp->rq);
	if (error) {
		stp_engine_remove_timer(engine, &qp->timer);
		stp_sq_free(&qp->sq);
		stp_host_free(qp);
		return error;
	}
	enrol(qp, init);
	stp_for_each_extension(extension, create)
		error = error ? error : extension->create(qp);
	stp_qp_reset(qp);
	if (error)
		stp_qp_destroy(qp);
	else
		*created = qp;
	return error;
}

int stp_qp_destroy(struct stp_qp *qp)
{
	struct stp_qp **link = &qp->engine->qps[qp->qpn % STP_QP_BUCKETS];

	if (qp->num_groups)
		return -EBUSY;
	stp_qp_reset(qp);
	stp_windows_release(qp);
	while (*link != qp)
		link = &(*link)->bucket_next;
	*link = qp->bucket_next;
	qp->engine->num_qps--;
	qp->pd->users--;
	qp->send_cq->users--;
	qp->recv_cq->users--;
	qp->rq->users--;
	if (!qp->shares_rq)
		stp_rq_destroy(qp->rq);
	stp_sq_free(&qp->sq);
	STP_EXTENSIONS_CALL(destroy, qp);
	stp_engine_remove_timer(qp->engine, &qp->timer);
	stp_host_free(qp);
	return 0;
}

/* A peer that has been given its completion's cause must hear so, whatever we do next. */
static void flush_acks(struct stp_qp *qp)
{
	if (qp->type != STP_QP_RC || !qp->route.link || qp->lost_completion)
		return;
	stp_tx_begin(&qp->engine->tx);
	stp_responder_add_last_ack(qp);
	stp_stages_emit(qp);
	stp_ack_record_clear(qp->ack_record);
}

void stp_qp_reset(struct stp_qp *qp)
{
	flush_acks(qp);
	stp_host_revoke(qp->engine, qp, 0);
	/* The provider discards this completion, but needs it to free its place. */
	if (qp->shares_rq)
		stp_receive_abandon(qp, STP_WC_WR_FLUSH_ERR);
	STP_EXTENSIONS_CALL(reset, qp);
	stp_responder_reset(qp);
	stp_requester_reset(qp);
	qp->epoch++;
	stp_qp_set_route(qp, NULL);
	stp_list_remove(&qp->ready_node);
	stp_timer_cancel(&qp->engine->timers, &qp->timer.timer);
	stp_sq_discard(&qp->sq);
	if (!qp->shares_rq) {
		stp_ring_discard(&qp->rq->ring);
		stp_write_once(&qp->rq->ring.header->wants_doorbell, 0);
	}
	qp->attr = (struct stp_qp_attr){};
	qp->established = false;
	qp->lost_completion = false;
	stp_qp_set_state(qp, STP_QP_RESET);
	stp_stages_compose(qp);
}

static void flush(struct stp_qp *qp, struct stp_batch *batch)
{
	(void)batch;
	stp_sq_flush(qp);
	if (qp->attr.state == STP_QP_ERR)
		stp_receive_flush(qp);
}

const struct stp_stage stp_flush_stage = { .id = STP_STAGE_FLUSH, .run = flush };

void stp_qp_fail(struct stp_qp *qp)
{
	if (qp->attr.state == STP_QP_ERR)
		return;
	flush_acks(qp);
	stp_host_revoke(qp->engine, qp, 0);
	stp_qp_set_state(qp, STP_QP_ERR);
	stp_requester_reset(qp);
	if (!qp->shares_rq) {
		/* Either the flush sees a receive posted now, or its poster sees this flag. */
		stp_write_once(&qp->rq->ring.header->wants_doorbell, 1);
		stp_full_barrier();
	}
	STP_EXTENSIONS_CALL(fail, qp);
	flush(qp, NULL);
	if (qp->shares_rq)
		stp_host_async_event(qp->engine, STP_EVENT_QP_LAST_WQE_REACHED, qp->owner);
	stp_qp_schedule(qp);
}

void stp_qp_fail_send(struct stp_qp *qp, enum stp_status status)
{
	stp_host_revoke(qp->engine, qp, 0);
	stp_sq_complete(qp, status);
	if (qp->type == STP_QP_RC) {
		stp_qp_fail(qp);
		return;
	}
	stp_qp_set_state(qp, STP_QP_SQE);
	stp_sq_flush(qp);
	stp_requester_skip_to(qp, qp->requester.end_psn);
}

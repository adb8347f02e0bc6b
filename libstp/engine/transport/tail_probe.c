// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tail_probe.h"

#include "libstp/engine/scheduled/scheduled.h"

#define WARY_TIME   (10 * STP_SEC)
#define LEAST_WAIT  STP_MSEC /* a peer may hold its ACK for so long */
#define GUESSED_RTT (2 * STP_MSEC)
#define MAX_BACKOFF 16

void stp_tail_probe_restart(struct stp_qp *qp)
{
	struct stp_tail_probe *early = &qp->requester.early;
	u64 wait = LEAST_WAIT + 2 * (early->rtt ? early->rtt : GUESSED_RTT);

	early->deadline = qp->engine->now + (wait << early->backoff);
	stp_qp_wake_at(qp, early->deadline);
}

void stp_tail_probe_arm(struct stp_qp *qp)
{
	if (stp_link_is_local(qp->route.link))
		return;
	qp->requester.early.armed_until = qp->engine->now + WARY_TIME;
	stp_tail_probe_restart(qp);
}

/* The answer to a repeat may be the original's, and that to a transfer takes all its time. */
void stp_tail_probe_time(struct stp_qp *qp, const struct stp_work *work)
{
	struct stp_requester *r = &qp->requester;

	if (r->early.timed_at || r->next_psn != r->sent_psn || work->scheduled || !work->psn_count)
		return;
	r->early.timed_at = qp->engine->now;
	r->early.timed_psn = r->next_psn;
}

static void sample(struct stp_tail_probe *early, u64 rtt)
{
	early->rtt = stp_max(early->rtt ? (7 * early->rtt + rtt) / 8 : rtt, 1);
	early->backoff = 0;
}

void stp_tail_probe_advance(struct stp_qp *qp)
{
	struct stp_tail_probe *early = &qp->requester.early;
	u64 now = qp->engine->now;

	if (now > early->armed_until) {
		*early = (struct stp_tail_probe){};
	} else if (early->timed_at && stp_before(early->timed_psn, qp->requester.oldest_psn)) {
		sample(early, now - early->timed_at);
		early->timed_at = 0;
	} else if (early->backoff && stp_sq_at(&qp->sq, qp->sq.done)->scheduled) {
		early->backoff--;
	}
}

/* A stream has probes of its own, once its sender knows of it. A disk takes its time. */
static bool should_have_been_answered(const struct stp_qp *qp)
{
	const struct stp_work *oldest = stp_sq_at(&qp->sq, qp->sq.done);
	const struct stp_inflow *in;

	if (!oldest->scheduled)
		return oldest->wqe.opcode != STP_WR_FLUSH;
	in = &qp->scheduled->in[STP_STREAM_RESPONSE];
	return oldest->bulk_read && in->grant.limit > oldest->stream_offset &&
	       stp_inflow_highest(in) <= oldest->stream_offset;
}

bool stp_tail_probe_is_due(struct stp_qp *qp)
{
	struct stp_requester *r = &qp->requester;
	bool retries;

	if (!r->early.armed_until || r->rnr_waiting || qp->sq.done == qp->sq.started ||
	    !stp_qp_is_due(qp, r->early.deadline))
		return false;
	retries = r->next_psn != r->oldest_psn && !stp_list_linked(&qp->blocked_node) &&
		  should_have_been_answered(qp);
	r->early.deadline = STP_NEVER;
	if (!retries)
		return false;
	r->early.backoff = stp_min(r->early.backoff + 1, MAX_BACKOFF);
	stp_tail_probe_restart(qp);
	stp_count(qp->engine, STP_CTR_PROBES, 1);
	return true;
}

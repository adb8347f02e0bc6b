// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tail_probe.h"

#include "libstp/engine/verbs/qp.h"

#define ARMED_TIME  (10 * STP_SEC)
#define LEAST_WAIT  STP_MSEC /* a peer may hold its ACK for so long */
#define GUESSED_RTT (2 * STP_MSEC)
#define MAX_BACKOFF 16

void stp_tail_probe_restart(struct stp_qp *qp)
{
	struct stp_tail_probe *probe = &qp->requester.probe;
	u64 wait = LEAST_WAIT + 2 * (probe->rtt ? probe->rtt : GUESSED_RTT);

	probe->deadline = qp->engine->now + (wait << probe->backoff);
	stp_qp_wake_at(qp, probe->deadline);
}

void stp_tail_probe_arm(struct stp_qp *qp)
{
	if (stp_link_is_local(qp->route.link))
		return;
	qp->requester.probe.armed_until = qp->engine->now + ARMED_TIME;
	stp_tail_probe_restart(qp);
}

/* The answer to a repeat may be the original's. */
void stp_tail_probe_time(struct stp_qp *qp, const struct stp_work *work)
{
	struct stp_requester *r = &qp->requester;

	if (r->probe.timed_at || r->next_psn != r->sent_psn || !work->psn_count)
		return;
	r->probe.timed_at = qp->engine->now;
	r->probe.timed_psn = r->next_psn;
}

static void sample(struct stp_tail_probe *probe, u64 rtt)
{
	probe->rtt = stp_max(probe->rtt ? (7 * probe->rtt + rtt) / 8 : rtt, 1);
	probe->backoff = 0;
}

void stp_tail_probe_advance(struct stp_qp *qp)
{
	struct stp_tail_probe *probe = &qp->requester.probe;
	u64 now = qp->engine->now;

	if (now > probe->armed_until) {
		*probe = (struct stp_tail_probe){};
	} else if (probe->timed_at && stp_before(probe->timed_psn, qp->requester.oldest_psn)) {
		sample(probe, now - probe->timed_at);
		probe->timed_at = 0;
	}
}

bool stp_tail_probe_is_due(struct stp_qp *qp)
{
	struct stp_requester *r = &qp->requester;
	bool retries;

	if (!r->probe.armed_until || r->rnr_waiting || qp->sq.done == qp->sq.started ||
	    !stp_qp_is_due(qp, r->probe.deadline))
		return false;
	/* A disk takes its time. */
	retries = r->next_psn != r->oldest_psn && !stp_list_linked(&qp->blocked_node) &&
		  stp_sq_at(&qp->sq, qp->sq.done)->wqe.opcode != STP_WR_FLUSH;
	r->probe.deadline = STP_NEVER;
	if (!retries)
		return false;
	r->probe.backoff = stp_min(r->probe.backoff + 1, MAX_BACKOFF);
	stp_tail_probe_restart(qp);
	stp_count(qp->engine, STP_CTR_PROBES, 1);
	return true;
}

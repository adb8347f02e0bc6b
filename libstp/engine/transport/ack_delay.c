// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * While a program answers every message at once, the ACK waits for the answer and shares its trip
 * through the host's stack. Each prompt answer adds one to a score, and ACKs wait while that is
 * high enough. A wait that no answer ends takes much more off it. An ACK that was not asked for
 * waits unless its link is about to send something else.
 */
#include "libstp/engine/verbs/qp.h"
#include "stages.h"

#define PROMPT	   (400 * STP_USEC)
#define LEAST_WAIT (100 * STP_USEC)
#define MOST_WAIT  STP_MSEC

#define LEAST_SCORE    8
#define MOST_SCORE     256
#define VAIN_WAIT_COST 32

static u64 deadline(const struct stp_responder *r)
{
	const struct stp_ack_delay *delay = &r->ack_delay;

	if (r->ack_may_wait)
		return delay->asked_at + STP_LONGEST_ACK_DELAY;
	return delay->asked_at + stp_min(LEAST_WAIT + 32ULL * delay->answer_time, MOST_WAIT);
}

static void change_score(struct stp_ack_delay *delay, s32 change)
{
	if (delay->score + change >= -VAIN_WAIT_COST && delay->score + change <= MOST_SCORE)
		delay->score += change;
}

static void note_answer(struct stp_qp *qp, struct stp_ack_delay *delay)
{
	u64 elapsed = qp->engine->now - delay->asked_at;

	if (delay->asked_at && qp->sq.started != delay->started) {
		delay->answer_time = stp_min(elapsed, PROMPT);
		change_score(delay, elapsed < PROMPT ? 1 : -1);
		delay->asked_at = 0;
	}
	delay->started = qp->sq.started;
}

static void note_question(struct stp_qp *qp, struct stp_ack_delay *delay)
{
	if (qp->responder.expected_psn == delay->psn)
		return;
	/* A stream of messages is acknowledged at once. */
	if (delay->asked_at && delay->score > 0)
		delay->score = 0;
	delay->psn = qp->responder.expected_psn;
	delay->asked_at = qp->engine->now;
}

static bool should_wait(const struct stp_qp *qp)
{
	const struct stp_responder *r = &qp->responder;

	if (r->ack_may_wait)
		return !stp_list_linked(&qp->route.link->flush_node);
	return !r->kind && r->ack_delay.score >= LEAST_SCORE;
}

static void hold_ack(struct stp_qp *qp, struct stp_batch *batch)
{
	struct stp_responder *r = &qp->responder;
	struct stp_ack_delay *delay = &r->ack_delay;
	bool goes_on_waiting = delay->is_holding && r->ack_may_wait;

	delay->is_holding = false;
	note_answer(qp, delay);
	if (!r->ack_owed)
		return;
	if (!goes_on_waiting)
		note_question(qp, delay);
	if (batch->count || r->nak || r->resend_owed || !delay->asked_at || !should_wait(qp))
		return;
	delay->is_holding = !stp_qp_is_due(qp, deadline(r));
	if (!delay->is_holding && !r->ack_may_wait)
		change_score(delay, -VAIN_WAIT_COST);
}

const struct stp_stage stp_ack_delay_stage = { .id = STP_STAGE_ACK_DELAY, .run = hold_ack };

void stp_ack_delay_expire(struct stp_qp *qp)
{
	if (qp->responder.ack_delay.is_holding && stp_qp_is_due(qp, deadline(&qp->responder)))
		stp_qp_schedule(qp);
}

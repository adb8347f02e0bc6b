// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "libstp/engine/verbs/extension.h"
#include "libstp/engine/verbs/qp.h"
#include "libstp/engine/verbs/windows.h"
#include "stages.h"

#define PERFORMED_PER_TURN 1024
#define LEAST_WINDOW	   8
#define CHARGE_LIFETIME	   (32 * STP_MSEC)

void stp_requester_reset(struct stp_qp *qp)
{
	stp_requester_skip_to(qp, 0);
	if (qp->route.link)
		stp_requester_charge(qp);
	qp->requester = (struct stp_requester){ .deadline = STP_NEVER };
}

/* One QP is charged for only part of the bound, so that one whose peer is gone stops no other. */
void stp_requester_charge(struct stp_qp *qp)
{
	struct stp_requester *r = &qp->requester;
	struct stp_link *link = qp->route.link;
	u32 outstanding = stp_link_is_lossless(link) ? 0 : r->next_psn - r->oldest_psn;
	bool has_moved = r->charged_psn != r->oldest_psn || outstanding < r->lapsed;
	u32 charge;

	if (has_moved)
		r->lapsed = 0;
	r->charged_psn = r->oldest_psn;
	charge = stp_min((u64)(outstanding - r->lapsed) * stp_requester_packet_cost(qp),
			 link->bound.size / 4 * 3);
	if (charge && (has_moved || !r->charged)) {
		r->lapses_at = qp->engine->now + CHARGE_LIFETIME;
		stp_qp_wake_at(qp, r->lapses_at);
	}
	if (charge == r->charged)
		return;
	if (charge < r->charged)
		stp_link_wake(qp->engine, link);
	link->bound.in_flight += (u64)charge - r->charged;
	r->charged = charge;
}

/* Several such QPs would fill the bound for as long as their timeouts, which may be hours. */
void stp_requester_lapse(struct stp_qp *qp)
{
	struct stp_requester *r = &qp->requester;

	if (!r->charged || !stp_qp_is_due(qp, r->lapses_at))
		return;
	r->lapsed = r->next_psn - r->oldest_psn;
	stp_requester_charge(qp);
}

void stp_requester_skip_to(struct stp_qp *qp, u32 psn)
{
	struct stp_requester *r = &qp->requester;

	r->oldest_psn = psn;
	r->next_psn = psn;
	r->sent_psn = psn;
	r->end_psn = psn;
}

struct stp_work *stp_requester_next(struct stp_qp *qp)
{
	struct stp_work *work;

	if (unlikely(qp->attr.state == STP_QP_SQD) && qp->sq.next == qp->sq.started)
		return NULL;
	work = stp_sq_next(qp);
	return work && !work->status ? work : NULL;
}

static void perform_locally(struct stp_qp *qp, struct stp_work *work)
{
	const struct stp_send_wqe *wqe = &work->wqe;

	if (wqe->opcode == STP_WR_BIND_MW)
		work->status = stp_window_bind(qp, wqe) ? STP_WC_SUCCESS : STP_WC_MW_BIND_ERR;
	else if (stp_window_can_invalidate(qp, wqe->immediate, false))
		stp_window_invalidate(qp->engine, wqe->immediate);
	else
		work->status = STP_WC_MW_BIND_ERR;
}

static bool may_perform_locally(struct stp_qp *qp, const struct stp_work *work)
{
	struct stp_tx *tx = &qp->engine->tx;

	if (stp_window_bind_is_fresh(qp->engine, &work->wqe))
		return true;
	/* The batch may name memory through the window that is about to change. */
	tx->more |= tx->batch.count != 0;
	return qp->sq.done == qp->sq.next && !tx->batch.count;
}

/* A payload that fits one packet at any MTU is checked whole when it is attached. */
static bool buffer_is_sound(const struct stp_qp *qp, const struct stp_work *work)
{
	return (work->length <= 256 && !work->kind->access && work->wqe.opcode != STP_WR_WRITE) ||
	       stp_buffer_allows(qp, &work->buffer, work->length);
}

bool stp_requester_begin(struct stp_qp *qp, struct stp_work *work)
{
	struct stp_requester *r = &qp->requester;

	work->psn = r->end_psn;
	if (unlikely(work->kind->is_local)) {
		if (!may_perform_locally(qp, work))
			return false;
		if (work->wqe.opcode >= STP_NUM_WR_OPCODES) {
			STP_EXTENSIONS_CALL(start, qp, work);
			return false;
		}
		perform_locally(qp, work);
		work->psn_count = 0;
	} else if (unlikely(!buffer_is_sound(qp, work))) {
		work->status = STP_WC_LOC_PROT_ERR;
	} else {
		work->psn_count = stp_qp_psn_count(qp, work->length);
	}
	if (unlikely(work->status))
		return false;
	r->end_psn += work->psn_count;
	qp->sq.started++;
	return true;
}

static void describe(struct stp_packet *packet, const struct stp_work *work, u32 offset)
{
	const struct stp_send_wqe *wqe = &work->wqe;

	packet->solicited = packet->traits & STP_IS_LAST && wqe->flags & STP_SEND_SOLICITED;
	packet->immediate = wqe->immediate;
	packet->rkey = wqe->rkey;
	packet->address = wqe->remote.address + offset;
	packet->message_length = work->length - offset;
}

static u32 offset_to_send(const struct stp_qp *qp, const struct stp_work *work)
{
	return (qp->requester.next_psn - work->psn) << qp->mtu_shift;
}

static void move_on(struct stp_requester *r, u32 psn_count)
{
	r->next_psn += psn_count;
	if (stp_before(r->sent_psn, r->next_psn))
		r->sent_psn = r->next_psn;
}

struct stp_packet *stp_requester_add_payload(struct stp_qp *qp, struct stp_work *work)
{
	const struct stp_work_kind *kind = work->kind;
	u32 offset = offset_to_send(qp, work);
	struct stp_piece piece = stp_tx_piece(qp, work->length, work->length - offset);
	bool last = offset + piece.length == work->length;
	u8 operation =
		offset ? (last ? kind->last : kind->middle) : (last ? kind->only : kind->first);
	struct stp_packet *packet =
		stp_tx_add(qp, stp_qp_transport(qp) | operation, qp->requester.next_psn, piece);

	if (unlikely(!packet))
		return NULL;
	if (unlikely(!stp_tx_attach(qp, packet, &work->buffer, offset))) {
		work->status = STP_WC_LOC_PROT_ERR;
		return NULL;
	}
	describe(packet, work, offset);
	move_on(&qp->requester, stp_qp_psn_count(qp, piece.length));
	return packet;
}

/* The PSNs that the QP could have outstanding if it had its link to itself. */
static u32 whole_window(const struct stp_qp *qp)
{
	const struct stp_link *link = qp->route.link;

	if (stp_link_is_lossless(link))
		return STP_LOSSLESS_WINDOW;
	return stp_max(link->bound.size / stp_requester_packet_cost(qp), LEAST_WINDOW);
}

static bool window_is_open(const struct stp_qp *qp)
{
	const struct stp_requester *r = &qp->requester;
	const struct stp_link *link = qp->route.link;
	u32 outstanding = r->next_psn - r->oldest_psn, cost = stp_requester_packet_cost(qp);

	if (stp_link_is_lossless(link))
		return outstanding < STP_LOSSLESS_WINDOW;
	return (u64)outstanding * cost + (link->bound.in_flight - r->charged) <
	       (u64)whole_window(qp) * cost;
}

/* Nothing waits for the ACK of such a packet, and sent alone it would cost both ends a datagram. */
static bool can_do_without_ack(const struct stp_qp *qp, const struct stp_work *work,
			       const struct stp_packet *packet)
{
	const struct stp_link *link = qp->route.link;

	if (!stp_link_is_lossless(link) || stp_link_is_local(link) ||
	    qp->requester.probe.armed_until)
		return false;
	return !(packet->traits & STP_IS_LAST) ||
	       (!qp->signal_all && !(work->wqe.flags & STP_SEND_SIGNALED) &&
		!stp_ring_peek_at(&qp->sq.ring, qp->sq.next + 1));
}

static bool send_payload(struct stp_qp *qp, struct stp_work *work)
{
	struct stp_requester *r = &qp->requester;
	struct stp_packet *packet = stp_requester_add_payload(qp, work);

	if (!packet)
		return false;
	if (can_do_without_ack(qp, work, packet))
		return true;
	if (packet->traits & STP_IS_LAST || stp_link_is_lossless(qp->route.link) ||
	    ++r->unrequested >= whole_window(qp) / 4 || !window_is_open(qp)) {
		packet->ack_request = true;
		r->unrequested = 0;
	}
	return true;
}

/*
 * A READ that is sent again asks only for what is still missing. Nothing else slows a responder
 * down, so on a link that loses packets it asks for one window at a time.
 */
static bool send_fetch(struct stp_qp *qp, struct stp_work *work)
{
	struct stp_requester *r = &qp->requester;
	u32 psn_count = work->psn + work->psn_count - r->next_psn;
	bool in_windows = r->next_psn != work->psn && !stp_link_is_lossless(qp->route.link);
	struct stp_packet *packet;

	if (in_windows && r->next_psn != r->oldest_psn)
		return false;
	packet = stp_tx_add_bare(qp, work->kind->only, r->next_psn);
	if (!packet)
		return false;
	describe(packet, work, offset_to_send(qp, work));
	if (in_windows && psn_count > whole_window(qp)) {
		psn_count = whole_window(qp);
		packet->message_length = (u64)psn_count << qp->mtu_shift;
	}
	if (work->wqe.opcode == STP_WR_FLUSH)
		packet->message_length = work->wqe.flush.length;
	packet->ack_request = true;
	packet->swap_or_add = work->wqe.remote.swap_or_add;
	packet->compare = work->wqe.remote.compare;
	move_on(r, psn_count);
	return true;
}

static bool send_packet(struct stp_qp *qp, struct stp_work *work)
{
	return work->kind->access ? send_fetch(qp, work) : send_payload(qp, work);
}

/*
 * A bulk READ is answered by reference, so its source may be read again long after the responder
 * has seen it. Only other bulk READs may overlap it, so that nothing disturbs what it reads.
 */
static bool must_wait_for_reads(const struct stp_qp *qp, const struct stp_work *work)
{
	const struct stp_requester *r = &qp->requester;

	if (work->wqe.flags & STP_SEND_FENCE)
		return true;
	/* The responder would drop whatever came while it syncs. */
	if (stp_sq_at(&qp->sq, qp->sq.started - 1)->wqe.opcode == STP_WR_FLUSH)
		return true;
	if (work->kind->has_response && r->reads >= stp_max(qp->attr.max_reads, 1))
		return true;
	return r->bulk_reads && !work->bulk_read;
}

static bool may_begin(struct stp_qp *qp, struct stp_work *work)
{
	const struct stp_requester *r = &qp->requester;
	const struct stp_link *link = qp->route.link;
	bool is_read = work->wqe.opcode == STP_WR_READ;
	bool is_long =
		work->length >= link->threshold || (is_read && work->length && r->bulk_reads);

	if (unlikely(is_long && link->hold_until)) {
		stp_tx_wait(&qp->engine->tx);
		return false;
	}
	work->bulk_read = is_read && is_long && stp_link_is_lossless(link);
	if (r->reads && must_wait_for_reads(qp, work))
		return false;
	return r->end_psn - r->oldest_psn + stp_qp_psn_count(qp, work->length) <= STP_PSN_HALF;
}

/* A WRITE that the link performs on the spot takes no PSN, as the responder never sees it. */
static void try_writing_at_once(struct stp_qp *qp, struct stp_work *work)
{
	const struct stp_link *link = qp->route.link;
	struct stp_span *spans = qp->engine->scratch.spans;
	struct stp_packet write;

	if (!link->ops->write || work->wqe.opcode != STP_WR_WRITE || qp->sq.done != qp->sq.next ||
	    !work->length || work->length >= link->threshold || stp_qp_is_inspected(qp))
		return;
	write = (struct stp_packet){
		.opcode = STP_OP_WRITE_ONLY,
		.dest_qpn = qp->attr.dest_qpn,
		.length = work->length,
		.spans = spans,
		.num_spans = stp_buffer_map(qp, &work->buffer, 0, work->length, spans),
	};
	describe(&write, work, 0);
	if (!link->ops->write(qp, &write))
		return;
	stp_qp_count_sent(qp, 1, write.length);
	qp->requester.end_psn = work->psn;
	work->psn_count = 0;
}

static bool begin_reliably(struct stp_qp *qp, struct stp_work *work)
{
	struct stp_requester *r = &qp->requester;

	if (!may_begin(qp, work))
		return false;
	if (unlikely(work->kind->has_response && !qp->attr.max_reads && qp->engine->config.strict))
		work->status = STP_WC_LOC_QP_OP_ERR;
	if (work->status || !stp_requester_begin(qp, work))
		return false;
	try_writing_at_once(qp, work);
	r->reads += work->kind->has_response;
	r->bulk_reads += work->bulk_read;
	if (qp->sq.started - qp->sq.done == 1)
		stp_requester_heard(qp);
	return true;
}

/* Such requests take no room on the link, so something else must end the QP's turn. */
static bool complete_performed(struct stp_qp *qp, const struct stp_work *work)
{
	if (qp->sq.done != qp->sq.next)
		return false;
	stp_count(qp->engine, STP_CTR_MAPPED_BYTES, work->length);
	stp_sq_complete(qp, STP_WC_SUCCESS);
	if (qp->sq.done % PERFORMED_PER_TURN)
		return true;
	qp->engine->tx.more = true;
	return false;
}

/* Its own acknowledgements will wake a QP that has filled the window by itself. */
static bool await_window(struct stp_qp *qp)
{
	const struct stp_requester *r = &qp->requester;

	if (likely(window_is_open(qp)))
		return true;
	if (r->next_psn - r->oldest_psn < whole_window(qp))
		stp_tx_wait(&qp->engine->tx);
	return false;
}

static void add_requests(struct stp_qp *qp)
{
	struct stp_requester *r = &qp->requester;
	struct stp_work *work;

	while ((work = stp_requester_next(qp)) && await_window(qp)) {
		if (work->wqe.flags & STP_SEND_PERFORMED) {
			if (!complete_performed(qp, work))
				return;
			continue;
		}
		if (qp->sq.next == qp->sq.started && !begin_reliably(qp, work))
			return;
		if (unlikely(r->probe.armed_until))
			stp_tail_probe_time(qp, work);
		if (work->psn_count && !send_packet(qp, work))
			return;
		if (stp_requester_has_sent(r, work))
			qp->sq.next++;
	}
}

static void send_requests(struct stp_qp *qp, struct stp_batch *batch)
{
	(void)batch;
	if (likely(!qp->requester.rnr_waiting))
		add_requests(qp);
	stp_requester_charge(qp);
}

const struct stp_stage stp_requester_stage = { .id = STP_STAGE_REQUESTER, .run = send_requests };

void stp_requester_fault(struct stp_qp *qp, u32 psn)
{
	for (u32 position = qp->sq.done; position != qp->sq.started; position++) {
		struct stp_work *work = stp_sq_at(&qp->sq, position);

		if (psn - work->psn < work->psn_count)
			work->status = STP_WC_LOC_PROT_ERR;
	}
}

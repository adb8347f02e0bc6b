// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Error completions. Those of ordinary receives are part of a refusal: see refusals.c. */
#include "libstp/engine/verbs/route_mtu.h"
#include "clauses.h"

static void say_length_flaw(struct stp_sentence *sentence, const struct stp_qp *qp,
			    const struct stp_work *work)
{
	u64 length = work->wqe.flags & STP_SEND_INLINE ? work->wqe.count : 0;

	for (u32 i = 0; i < work->buffer.count; i++)
		length += work->buffer.sge[i].length;
	stp_say(sentence, "it has %llu bytes, but ", STP_LLU(length));
	if (work->kind->fixed_length || work->wqe.opcode == STP_WR_FLUSH)
		stp_say(sentence, "must have %u", work->kind->fixed_length);
	else if (qp->type == STP_QP_UD && length <= qp->route.port_mtu && qp->route.link)
		stp_say(sentence, "a datagram must fit the MTU of its source GID's interface, %u",
			stp_route_mtu(&qp->route));
	else if (qp->type == STP_QP_UD && length <= STP_MAX_MESSAGE)
		stp_say(sentence, "a datagram must fit the port's MTU of %u", qp->route.port_mtu);
	else
		stp_say(sentence, "max_msg_sz is %llu", STP_MAX_MESSAGE);
}

static void say_operation_flaw(struct stp_sentence *sentence, const struct stp_qp *qp,
			       const struct stp_work *work)
{
	if (work->kind->has_response && !qp->attr.max_reads && qp->engine->config.strict)
		stp_say(sentence, "the QP's max_rd_atomic is 0");
	else
		stp_say(sentence, "its descriptor in the send queue has been overwritten");
}

static void say_peer_refusal(struct stp_sentence *sentence, const struct stp_qp *qp,
			     const struct stp_work *work, enum stp_status status)
{
	const struct stp_send_wqe *wqe = &work->wqe;
	bool is_flush = wqe->opcode == STP_WR_FLUSH;
	bool is_send = work->kind->wc_opcode == STP_WC_SEND;

	stp_say_peer(sentence, qp);
	if (is_send && status == STP_WC_REM_ACCESS_ERR)
		stp_say(sentence, " would not invalidate key 0x%x", wqe->immediate);
	else if (is_send && status == STP_WC_REM_INV_REQ_ERR)
		stp_say(sentence, " refused %u bytes, most likely as too long for its receive",
			work->length);
	else if (is_send)
		stp_say(sentence, " could not use the buffer of its receive");
	else if (is_flush && status == STP_WC_REM_OP_ERR)
		stp_say(sentence, " could not make the region of rkey 0x%x durable", wqe->rkey);
	else
		stp_say(sentence, " refused %u bytes at 0x%llx under rkey 0x%x%s",
			is_flush ? wqe->flush.length : work->length, STP_LLU(wqe->remote.address),
			wqe->rkey,
			status == STP_WC_REM_INV_REQ_ERR
				? ", most likely for its qp_access_flags or the alignment"
				: "");
	stp_say(sentence, "; STP_LOG=warn there says why");
}

static void say_silence(struct stp_sentence *sentence, const struct stp_qp *qp)
{
	stp_say_peer(sentence, qp);
	if (qp->route.link->is_gone) {
		stp_say(sentence, " has gone: its process has ended, or closed the device");
		return;
	}
	stp_say(sentence,
		" did not answer in %llu ms (timeout %u, retry_cnt %u); it may be gone, not in RTR or RTS, connected to another QP or PSN, or out of reach",
		STP_LLU(stp_qp_total_timeout(qp) / STP_MSEC), qp->attr.timeout,
		qp->attr.retry_count);
}

static void say_send_failure(struct stp_sentence *sentence, const struct stp_qp *qp,
			     const struct stp_work *work, enum stp_status status)
{
	switch (status) {
	case STP_WC_LOC_LEN_ERR:
		say_length_flaw(sentence, qp, work);
		break;
	case STP_WC_LOC_QP_OP_ERR:
		say_operation_flaw(sentence, qp, work);
		break;
	case STP_WC_LOC_PROT_ERR:
		stp_say_buffer_flaw(sentence, qp, &work->buffer);
		break;
	case STP_WC_MW_BIND_ERR:
		if (work->wqe.opcode == STP_WR_BIND_MW)
			stp_say_bind_flaw(sentence, qp, &work->wqe);
		else
			stp_say_invalidation_flaw(sentence, qp, work->wqe.immediate);
		break;
	case STP_WC_RETRY_EXC_ERR:
		say_silence(sentence, qp);
		break;
	case STP_WC_RNR_RETRY_EXC_ERR:
		stp_say_peer(sentence, qp);
		stp_say(sentence, " has no receive posted, and rnr_retry is %u (7 waits for ever)",
			qp->attr.rnr_retry);
		break;
	case STP_WC_BAD_RESP_ERR:
		stp_say_peer(sentence, qp);
		stp_say(sentence, " sent a response that does not fit it; is its path_mtu also %u?",
			stp_qp_mtu(qp));
		break;
	default:
		say_peer_refusal(sentence, qp, work, status);
	}
}

static const char *long_failure(enum stp_status status, bool is_receive)
{
	switch (status) {
	case STP_WC_REM_ABORT_ERR:
		return "one of the two ends cancelled it, or the sender was reset";
	case STP_WC_LOC_LEN_ERR:
	case STP_WC_REM_INV_REQ_ERR:
		return "the send is longer than the receive";
	case STP_WC_LOC_PROT_ERR:
		return is_receive ? "part of its memory is not mapped for writing"
				  : "part of its memory is not mapped for reading";
	case STP_WC_REM_OP_ERR:
		return "the peer could not use its own memory";
	case STP_WC_RESP_TIMEOUT_ERR:
		return is_receive ? "the sender has fallen silent"
				  : "the peer has not agreed to scheduled transfer";
	case STP_WC_RETRY_EXC_ERR:
		return "the receiver has fallen silent";
	default:
		return "its descriptor in the send queue has been overwritten";
	}
}

static void explain_flush(struct stp_qp *qp, const struct stp_cqe *cqe)
{
	struct stp_sentence *sentence;

	/* What a reset flushes never reaches the program. */
	if (qp->flush_is_explained || qp->attr.state < STP_QP_SQE)
		return;
	qp->flush_is_explained = true;
	sentence = stp_sentence_begin(qp);
	if (!sentence)
		return;
	stp_say(sentence,
		": wr_id %llu and all later %s end with IBV_WC_WR_FLUSH_ERR: the QP is in %s",
		STP_LLU(cqe->wr_id), qp->attr.state == STP_QP_ERR ? "requests" : "sends",
		stp_name_of_state(qp->attr.state));
	stp_sentence_end(qp);
}

static void explain_completion(struct stp_qp *qp, const struct stp_cqe *cqe)
{
	const struct stp_work *work = stp_sq_at(&qp->sq, cqe->sq_position - 1);
	bool is_receive = cqe->opcode == STP_WC_LONG_RECV;
	struct stp_sentence *sentence;

	if (!cqe->status)
		return;
	if (cqe->status == STP_WC_WR_FLUSH_ERR) {
		explain_flush(qp, cqe);
		return;
	}
	sentence = cqe->opcode == STP_WC_RECV ? NULL : stp_sentence_begin(qp);
	if (!sentence)
		return;
	stp_say(sentence, ": the %s with wr_id %llu ends with %s: ",
		is_receive ? "long receive" : stp_name_of_work(work->wqe.opcode),
		STP_LLU(cqe->wr_id), stp_name_of_status(cqe->status));
	if (is_receive || work->wqe.opcode == STP_WR_LONG_SEND)
		stp_say(sentence, "%s", long_failure(cqe->status, is_receive));
	else
		say_send_failure(sentence, qp, work, cqe->status);
	stp_sentence_end(qp);
}

static void explain_overrun(const struct stp_qp *qp, const struct stp_cq *cq)
{
	struct stp_sentence *sentence = qp->lost_completion ? NULL : stp_sentence_begin(qp);

	if (!sentence)
		return;
	stp_say(sentence,
		" fails with IBV_EVENT_QP_FATAL: its CQ of %u entries has overrun, as it was not polled in time",
		cq->ring.mask + 1);
	stp_sentence_end(qp);
}

const struct stp_extension stp_explain_extension = { .complete = explain_completion,
						     .overrun = explain_overrun };

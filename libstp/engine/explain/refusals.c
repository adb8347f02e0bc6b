// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The responder's side: why a peer's request was refused or dropped. */
#include "clauses.h"

static const char *name_of(const struct stp_packet *request)
{
	u32 traits = request->traits;

	if (request->opcode == STP_OP_FLUSH)
		return "a FLUSH";
	if (traits & STP_IS_ATOMIC)
		return "an atomic";
	if (traits & STP_IS_READ)
		return "a READ";
	return traits & STP_IS_WRITE ? "a WRITE" : "a SEND";
}

static u32 access_needed(const struct stp_packet *request)
{
	u32 traits = request->traits;

	if (request->opcode == STP_OP_FLUSH)
		return (request->immediate & STP_FETH_TYPE_MASK) * STP_ACCESS_FLUSH_GLOBAL;
	if (request->opcode == STP_OP_ATOMIC_WRITE || traits & STP_IS_WRITE)
		return STP_ACCESS_REMOTE_WRITE;
	if (traits & STP_IS_ATOMIC)
		return STP_ACCESS_REMOTE_ATOMIC;
	return traits & STP_IS_READ ? STP_ACCESS_REMOTE_READ : 0;
}

static void say_forbidden(struct stp_sentence *sentence, const struct stp_qp *qp,
			  const struct stp_packet *request)
{
	u32 traits = request->traits;
	struct stp_sge target = qp->responder.target;
	struct stp_buffer buffer = { &target, qp->pd, 1, access_needed(request) };

	if (traits & STP_IS_SEND) {
		stp_say_invalidation_flaw(sentence, qp, request->immediate);
		return;
	}
	if (!(traits & STP_IS_WRITE) || traits & STP_IS_FIRST)
		target = (struct stp_sge){ request->address, request->message_length,
					   request->rkey };
	/* A FLUSH of a whole region has no length, and its key must still be looked at. */
	if (traits & STP_HAS_ATOMIC_ETH || !target.length)
		target.length = sizeof(u64);
	stp_say_buffer_flaw(sentence, qp, &buffer);
}

static void say_invalid(struct stp_sentence *sentence, const struct stp_qp *qp,
			enum stp_verdict verdict, const struct stp_packet *request)
{
	switch (verdict) {
	case STP_QP_TAKES_NO_READS:
		stp_say(sentence, "its max_dest_rd_atomic is 0");
		break;
	case STP_QP_LACKS_RIGHTS:
		stp_say(sentence, "its qp_access_flags lack ");
		stp_say_access(sentence, access_needed(request));
		break;
	case STP_MISALIGNED:
		stp_say(sentence, "the memory at 0x%llx is not an aligned word of 8 bytes",
			STP_LLU(request->address));
		break;
	case STP_NOT_OF_MTU:
		stp_say(sentence, "a packet of %u bytes does not suit its path_mtu of %u",
			request->length, stp_qp_mtu(qp));
		if (!stp_qp_counts_alike(qp, request))
			stp_say(sentence, ", as the sender's is %u",
				128U << request->origin->path_mtu);
		break;
	case STP_WRONG_LENGTH:
		stp_say(sentence, "its packets do not add up to the %u bytes that it announced",
			qp->responder.target.length);
		break;
	case STP_WRONG_QKEY:
		stp_say(sentence, "it has Q_Key 0x%x, not 0x%x", request->qkey, qp->attr.qkey);
		break;
	case STP_TRY_AGAIN:
		stp_say(sentence, "its payload was withdrawn or lost on the way");
		break;
	default:
		stp_say(sentence, "a packet with opcode 0x%x is malformed, or follows a lost one",
			request->opcode);
	}
}

static u64 bytes_so_far(const struct stp_qp *qp, const struct stp_packet *request)
{
	if (qp->type == STP_QP_UD)
		return STP_GRH_SIZE + request->length;
	return (request->traits & STP_IS_FIRST ? 0ULL : qp->responder.offset) + request->length;
}

static void say_failed_receive(struct stp_sentence *sentence, u64 wr_id, enum stp_status status)
{
	stp_say(sentence, "the receive with wr_id %llu ends with %s: ", STP_LLU(wr_id),
		stp_name_of_status(status));
}

static void say_no_room_for_units(struct stp_sentence *sentence)
{
	stp_say(sentence, "it cannot hold the reports, headers and inline payloads of the units");
}

static void say_too_long(struct stp_sentence *sentence, const struct stp_qp *qp,
			 const struct stp_packet *request)
{
	if (qp->sink)
		say_no_room_for_units(sentence);
	else
		stp_say(sentence, "it holds %llu bytes, and the message needs %s%llu%s",
			STP_LLU(qp->responder.receive.capacity),
			request->traits & STP_IS_LAST ? "" : "more than ",
			STP_LLU(bytes_so_far(qp, request)),
			qp->type == STP_QP_UD ? ", with the 40 of the GRH" : "");
}

static void say_verdict(struct stp_sentence *sentence, const struct stp_qp *qp,
			enum stp_verdict verdict, const struct stp_packet *request)
{
	const struct stp_receive *receive = &qp->responder.receive;

	if (verdict == STP_TOO_LONG && qp->type != STP_QP_RC && !qp->shares_rq)
		stp_say(sentence,
			"the receive with wr_id %llu is too short: ", STP_LLU(receive->wr_id));
	else if (verdict == STP_TOO_LONG || verdict == STP_BAD_RECEIVE)
		say_failed_receive(sentence, receive->wr_id,
				   verdict == STP_TOO_LONG ? STP_WC_LOC_LEN_ERR
							   : STP_WC_LOC_PROT_ERR);
	else if (verdict == STP_FORBIDDEN && qp->type == STP_QP_RC && qp->responder.has_receive &&
		 request->traits & STP_IS_WRITE)
		say_failed_receive(sentence, receive->wr_id, STP_WC_LOC_ACCESS_ERR);
	if (verdict == STP_TOO_LONG)
		say_too_long(sentence, qp, request);
	else if (verdict == STP_BAD_RECEIVE)
		stp_say_buffer_flaw(sentence, qp, &receive->buffer);
	else if (verdict == STP_FORBIDDEN)
		say_forbidden(sentence, qp, request);
	else if (verdict == STP_NOT_DURABLE)
		stp_say(sentence, "the region's file could not be synced");
	else if (verdict == STP_NOT_READY)
		stp_say(sentence, "no receive is posted");
	else
		say_invalid(sentence, qp, verdict, request);
}

static struct stp_sentence *begin(const struct stp_qp *qp, const char *action, const char *what,
				  const struct stp_packet *request)
{
	struct stp_sentence *sentence = stp_sentence_begin(qp);

	if (!sentence)
		return NULL;
	stp_say(sentence, " %s %s from ", action, what);
	if (request && qp->type == STP_QP_UD) {
		stp_say(sentence, "QP 0x%x at ", request->source_qpn);
		stp_say_gid(sentence, &request->origin->source);
	} else {
		stp_say_peer(sentence, qp);
	}
	stp_say(sentence, ": ");
	return sentence;
}

static void explain_lost_memory(const struct stp_qp *qp)
{
	struct stp_sentence *sentence = begin(qp, "breaks off", "a READ", NULL);

	if (!sentence)
		return;
	stp_say(sentence, "its memory has been deregistered, unmapped or protected");
	stp_sentence_end(qp);
}

void stp_explain_refusal(const struct stp_qp *qp, enum stp_verdict verdict,
			 const struct stp_packet *request)
{
	struct stp_sentence *sentence;

	if (!request && verdict != STP_NOT_DURABLE) {
		explain_lost_memory(qp);
		return;
	}
	sentence = begin(qp, "refuses", request ? name_of(request) : "a FLUSH", request);
	if (!sentence)
		return;
	say_verdict(sentence, qp, verdict, request);
	stp_sentence_end(qp);
}

void stp_explain_drop(struct stp_qp *qp, enum stp_verdict verdict, const struct stp_packet *request)
{
	struct stp_sentence *sentence;

	if (qp->drop_is_explained)
		return;
	qp->drop_is_explained = true;
	sentence = begin(qp, "drops", name_of(request), request);
	if (!sentence)
		return;
	say_verdict(sentence, qp, verdict, request);
	stp_say(sentence, "; later drops are only counted");
	stp_sentence_end(qp);
}

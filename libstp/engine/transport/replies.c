// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "replies.h"

#include "libstp/engine/verbs/extension.h"
#include "message.h"
#include "stages.h"

static struct stp_reply_entry *entry_at(struct stp_replies *replies, u32 index)
{
	return &replies->queue[(replies->first + index) % STP_MAX_READS];
}

static bool has_room(struct stp_qp *qp)
{
	struct stp_responder *r = &qp->responder;

	if (!r->replies) {
		r->replies = stp_host_alloc(sizeof(*r->replies));
		qp->lists_stale = true;
	}
	return r->replies && r->replies->count < STP_MAX_READS;
}

static void enqueue(struct stp_qp *qp, struct stp_reply_entry entry)
{
	struct stp_replies *replies = qp->responder.replies;

	entry.msn = qp->responder.msn;
	*entry_at(replies, replies->count++) = entry;
}

static enum stp_verdict perform_atomic(struct stp_qp *qp, const struct stp_packet *packet,
				       u64 *original)
{
	bool is_write = packet->opcode == STP_OP_ATOMIC_WRITE;
	enum stp_access access = is_write ? STP_ACCESS_REMOTE_WRITE : STP_ACCESS_REMOTE_ATOMIC;
	struct stp_span *word = qp->engine->scratch.spans;
	struct stp_sge target;
	struct stp_buffer buffer = { &target, qp->pd, 1, access };
	enum stp_verdict verdict;
	u64 value, compare = 0;

	if (packet->address % sizeof(u64))
		return STP_MISALIGNED;
	if (is_write && (packet->length != sizeof(u64) || packet->form != STP_PAYLOAD_BYTES ||
			 packet->message_length != sizeof(u64)))
		return STP_MALFORMED;
	verdict = stp_target_check(qp, packet, sizeof(u64), access, &target);
	if (verdict)
		return verdict;
	stp_buffer_map(qp, &buffer, 0, sizeof(u64), word);
	if (word->address % sizeof(u64))
		return STP_MISALIGNED;
	if (is_write) {
		stp_memcpy(&value, packet->bytes, sizeof(value));
	} else {
		value = packet->swap_or_add;
		compare = packet->compare;
	}
	return stp_host_atomic(word, packet->opcode, value, compare, original) ? STP_FORBIDDEN
									       : STP_ACCEPTED;
}

static enum stp_verdict check_read(const struct stp_qp *qp, const struct stp_packet *packet,
				   struct stp_reply_entry *entry)
{
	return stp_target_check(qp, packet, packet->message_length, STP_ACCESS_REMOTE_READ,
				&entry->source);
}

static enum stp_verdict answer(struct stp_qp *qp, struct stp_reply_entry entry, bool is_atomic)
{
	struct stp_responder *r = &qp->responder;

	entry.psn = r->expected_psn;
	if (is_atomic) {
		u32 index = r->replies->num_atomics++ % STP_MAX_READS;

		r->replies->atomics[index].psn = entry.psn;
		r->replies->atomics[index].original = entry.original;
	}
	/* The record must keep up, or the PSNs would come round to it. */
	stp_qp_record_ack(qp, entry.psn - 1, r->msn++);
	enqueue(qp, entry);
	return STP_ACCEPTED;
}

enum stp_verdict stp_replies_accept(struct stp_qp *qp, const struct stp_packet *packet)
{
	struct stp_reply_entry entry = { .has_original = packet->traits & STP_HAS_ATOMIC_ETH };
	enum stp_verdict verdict;

	if (!qp->attr.max_dest_reads && qp->engine->config.strict)
		return STP_QP_TAKES_NO_READS;
	if (!has_room(qp))
		return STP_TRY_AGAIN;
	if (packet->traits & STP_IS_READ)
		verdict = check_read(qp, packet, &entry);
	else if (packet->opcode != STP_OP_FLUSH)
		verdict = perform_atomic(qp, packet, &entry.original);
	else if (!STP_EXTENSIONS_ASK(take_flush, qp, packet, &verdict))
		verdict = STP_MALFORMED;
	return verdict ? verdict : answer(qp, entry, packet->traits & STP_IS_ATOMIC);
}

enum stp_verdict stp_replies_confirm(struct stp_qp *qp)
{
	return has_room(qp) ? answer(qp, (struct stp_reply_entry){}, true) : STP_TRY_AGAIN;
}

bool stp_replies_read_under(const struct stp_qp *qp, u32 key)
{
	struct stp_replies *replies = qp->responder.replies;

	for (u32 i = 0; replies && i < replies->count; i++)
		if (entry_at(replies, i)->source.key == key)
			return true;
	return false;
}

static bool recall_atomic(const struct stp_replies *replies, struct stp_reply_entry *entry)
{
	for (u32 age = 1; age <= stp_min(replies->num_atomics, STP_MAX_READS); age++) {
		u32 index = (replies->num_atomics - age) % STP_MAX_READS;

		if (replies->atomics[index].psn == entry->psn) {
			entry->original = replies->atomics[index].original;
			return true;
		}
	}
	return false;
}

static u32 end_psn(const struct stp_qp *qp, const struct stp_reply_entry *entry)
{
	return entry->psn + stp_qp_psn_count(qp, entry->source.length);
}

/* It may be a stale copy whose key has rightly gone since, so it never fails the QP. */
void stp_replies_repeat(struct stp_qp *qp, const struct stp_packet *packet, u32 psn)
{
	struct stp_replies *replies = qp->responder.replies;
	struct stp_reply_entry entry = {
		.psn = psn,
		.has_original = packet->traits & STP_HAS_ATOMIC_ETH,
		.repeated = true,
	};

	if (!replies)
		return;
	if (packet->traits & STP_IS_READ ? check_read(qp, packet, &entry) != STP_ACCEPTED
					 : !recall_atomic(replies, &entry))
		return;
	if (stp_before(qp->responder.expected_psn, end_psn(qp, &entry)))
		return;
	/* The requester has gone back, and will ask again for everything from here on. */
	while (replies->count &&
	       stp_before(psn, end_psn(qp, entry_at(replies, replies->count - 1))))
		replies->count--;
	if (has_room(qp))
		enqueue(qp, entry);
}

static u8 reply_opcode(const struct stp_reply_entry *entry, bool last)
{
	if (entry->has_original)
		return STP_OP_ATOMIC_ACK;
	if (entry->sent)
		return last ? STP_OP_READ_RESPONSE_LAST : STP_OP_READ_RESPONSE_MIDDLE;
	return last ? STP_OP_READ_RESPONSE_ONLY : STP_OP_READ_RESPONSE_FIRST;
}

static bool add_reply(struct stp_qp *qp, struct stp_replies *replies)
{
	struct stp_reply_entry *entry = entry_at(replies, 0);
	struct stp_buffer buffer = { &entry->source, qp->pd, 1, STP_ACCESS_REMOTE_READ };
	struct stp_piece piece =
		stp_tx_piece(qp, entry->source.length, entry->source.length - entry->sent);
	bool finished = entry->sent + piece.length == entry->source.length;
	u32 psn = entry->psn + (entry->sent >> qp->mtu_shift);
	struct stp_packet *packet = stp_tx_add(qp, reply_opcode(entry, finished), psn, piece);

	if (!packet)
		return false;
	packet->syndrome = STP_SYNDROME_ACK;
	packet->msn = entry->msn;
	packet->original = entry->original;
	if (unlikely(!stp_tx_attach(qp, packet, &buffer, entry->sent))) {
		if (!entry->repeated)
			stp_responder_fault(qp, psn);
		finished = true;
	}
	qp->responder.has_lent |= piece.form == STP_PAYLOAD_REFERENCE;
	entry->sent += piece.length;
	if (finished) {
		replies->first++;
		replies->count--;
	}
	return true;
}

static void send_replies(struct stp_qp *qp, struct stp_batch *batch)
{
	struct stp_responder *r = &qp->responder;

	(void)batch;
	while (r->replies->count && !r->faulted && add_reply(qp, r->replies))
		;
}

const struct stp_stage stp_replies_stage = { .id = STP_STAGE_REPLIES, .run = send_replies };

void stp_replies_hurry(struct stp_qp *qp)
{
	struct stp_tx *tx = &qp->engine->tx;

	if (!stp_replies_pending(qp))
		return;
	stp_tx_begin(tx);
	send_replies(qp, &tx->batch);
	stp_stages_emit(qp);
}

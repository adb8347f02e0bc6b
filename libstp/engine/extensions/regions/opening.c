// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "opening.h"

#include "libstp/engine/transport/stages.h"
#include "flush.h"

#define FIRST_DELAY   (4 * STP_MSEC)
#define LONGEST_DELAY (128 * STP_MSEC)

enum field {
	AT_VERSION = 0,
	AT_QUESTION = 8,

	AT_NAME_LENGTH = 1,
	AT_NAME = 12,
	LONGEST_REQUEST = AT_NAME + STP_MAX_NAME,

	AT_FOUND = 1,
	AT_ACCESS = 2,
	AT_KEY = 12,
	AT_ADDRESS = 16,
	AT_LENGTH = 24,
	AT_TICKET = 32,
	ANSWER_SIZE = 36,
};

struct stp_opening {
	u32 question;
	bool is_answered;
	u64 ask_at;
	u64 delay;
	u8 answer[ANSWER_SIZE];
};

/* What finds no room on the link is lost. */
static void send_message(struct stp_qp *qp, u8 opcode, u8 *message, u32 size)
{
	struct stp_tx *tx = &qp->engine->tx;
	struct stp_packet *packet;

	message[AT_VERSION] = STP_WIRE_VERSION;
	stp_tx_begin(tx);
	packet = stp_tx_add(qp, opcode, 0, (struct stp_piece){ size, STP_PAYLOAD_BYTES });
	if (!packet)
		return;
	packet->bytes = message;
	stp_stages_emit(qp);
}

static void describe(u8 answer[ANSWER_SIZE], struct stp_named *named, const struct stp_qp *qp)
{
	const struct stp_region *region = &named->entry->region;
	u32 access = region->access & qp->attr.access & STP_ACCESS_REMOTE;

	if (qp->attr.access & STP_ACCESS_REMOTE_CHANGE)
		access |= region->access & STP_ACCESS_FLUSH;
	answer[AT_FOUND] = 1;
	stp_put_be(answer + AT_ACCESS, 2, access);
	stp_put_be(answer + AT_KEY, 4, named->entry->key);
	stp_put_be(answer + AT_ADDRESS, 8, region->iova);
	stp_put_be(answer + AT_LENGTH, 8, region->length);
	if (stp_link_is_local(qp->route.link) && access & STP_ACCESS_REMOTE && !qp->injector)
		stp_put_be(answer + AT_TICKET, 4, named->ops->share(named, qp, access));
}

static bool take_request(struct stp_qp *qp, const u8 *request, u32 size)
{
	struct stp_name name = { .length = request[AT_NAME_LENGTH] };
	u8 answer[ANSWER_SIZE] = { 0 };
	struct stp_named *named;

	if (size < AT_NAME + name.length || name.length > STP_MAX_NAME)
		return false;
	stp_memcpy(name.text, request + AT_NAME, name.length);
	named = stp_named_find(qp->pd, &name);
	if (named)
		describe(answer, named, qp);
	stp_memcpy(answer + AT_QUESTION, request + AT_QUESTION, 4);
	send_message(qp, STP_OP_MEMORY_REGION_AVAILABLE, answer, sizeof(answer));
	return true;
}

static bool take_answer(struct stp_qp *qp, const u8 *answer, u32 size)
{
	struct stp_opening *opening = qp->opening;

	if (size < ANSWER_SIZE)
		return false;
	if (opening && opening->question == stp_get_be(answer + AT_QUESTION, 4)) {
		stp_memcpy(opening->answer, answer, ANSWER_SIZE);
		opening->is_answered = true;
	}
	return true;
}

static void take_packet(struct stp_qp *qp, const struct stp_packet *packet)
{
	bool is_request = packet->opcode == STP_OP_REQUEST_MEMORY_REGION;
	u8 message[LONGEST_REQUEST] = { 0 };
	u32 size = stp_min(packet->length, sizeof(message));

	if (packet->form == STP_PAYLOAD_BYTES)
		stp_memcpy(message, packet->bytes, size);
	stp_compiler_barrier();
	if (!stp_qp_came_losslessly(qp, packet))
		stp_count(qp->engine, STP_CTR_RX_UNEXPECTED, 1);
	else if (message[AT_VERSION] != STP_WIRE_VERSION ||
		 !(is_request ? take_request : take_answer)(qp, message, size))
		stp_count(qp->engine, STP_CTR_RX_MALFORMED, 1);
}

static void take_packets(struct stp_qp *qp, struct stp_batch *batch)
{
	stp_batch_consume(qp, batch, take_packet);
}

static const struct stp_stage opening_stage = { STP_STAGE_OPENING, STP_IS_OPENING, take_packets };

static int ask(struct stp_qp *qp, const struct stp_name *name)
{
	struct stp_opening *opening = qp->opening;
	u8 request[LONGEST_REQUEST] = { 0 };

	if (!stp_link_is_lossless(qp->route.link)) {
		qp->route.link->ops->insist(qp->route.link);
		return -ENOTCONN;
	}
	if (qp->engine->now < opening->ask_at)
		return -EAGAIN;
	opening->ask_at = qp->engine->now + opening->delay;
	opening->delay = stp_min(2 * opening->delay, LONGEST_DELAY);
	request[AT_NAME_LENGTH] = name->length;
	stp_put_be(request + AT_QUESTION, 4, opening->question);
	stp_memcpy(request + AT_NAME, name->text, name->length);
	send_message(qp, STP_OP_REQUEST_MEMORY_REGION, request, AT_NAME + name->length);
	return -EAGAIN;
}

static int read_answer(const u8 answer[ANSWER_SIZE], struct stp_direct_open_region *open)
{
	open->access = stp_get_be(answer + AT_ACCESS, 2) & (STP_ACCESS_REMOTE | STP_ACCESS_FLUSH);
	open->key = stp_get_be(answer + AT_KEY, 4);
	open->address = stp_get_be(answer + AT_ADDRESS, 8);
	open->length = stp_get_be(answer + AT_LENGTH, 8);
	open->ticket = stp_get_be(answer + AT_TICKET, 4);
	return answer[AT_FOUND] ? 0 : -ENOENT;
}

int stp_opening_poll(struct stp_qp *qp, struct stp_direct_open_region *open)
{
	if (qp->type != STP_QP_RC || qp->attr.state < STP_QP_RTR || !stp_name_is_valid(&open->name))
		return -EINVAL;
	if (qp->attr.state == STP_QP_ERR)
		return -ECONNRESET;
	if (!stp_link_may_be_lossless(qp->route.link))
		return -EOPNOTSUPP;
	if (!qp->opening || open->is_first) {
		stp_host_free(qp->opening);
		qp->opening = stp_host_alloc(sizeof(*qp->opening));
		if (!qp->opening)
			return -ENOMEM;
		qp->opening->question = stp_host_random(qp->engine);
		qp->opening->delay = FIRST_DELAY;
	}
	return qp->opening->is_answered ? read_answer(qp->opening->answer, open)
					: ask(qp, &open->name);
}

static void compose(const struct stp_qp *qp, enum stp_stage_place place,
		    struct stp_stage_list *list)
{
	(void)qp;
	stp_stage_add(list, &opening_stage, place == STP_RECEIVE_LAST);
}

static void reset(struct stp_qp *qp)
{
	stp_host_free(qp->opening);
	qp->opening = NULL;
}

static bool take_flush(struct stp_qp *qp, const struct stp_packet *packet,
		       enum stp_verdict *verdict)
{
	*verdict = stp_flush_begin(qp, packet);
	return true;
}

const struct stp_extension stp_regions_extension = {
	.compose = compose,
	.reset = reset,
	.take_flush = take_flush,
};

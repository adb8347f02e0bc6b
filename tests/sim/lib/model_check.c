// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Holds the completions and the memory against what the model expects. */
#include <string.h>

#include "model.h"

static void expect_landed(struct model *model, u32 end)
{
	for (; model->landed < end; model->landed++) {
		const struct model_step *step = &model->steps[model->landed];
		u32 offset = step->request.remote_offset;

		if (changes_arena(step->request.opcode) && !step->is_overwritten)
			assert_same_bytes(model->arena->bytes + offset,
					  model->expected_arena + offset,
					  step->request.local->length);
	}
}

static void forbid_write(struct sim_buffer *buffer, u32 offset, u32 length)
{
	(void)buffer;
	fail_msg("%u bytes were written at %u after the completion", length, offset);
}

/* The program has its buffer back. If the engine still sends from it, the peer will see zeros. */
static void reclaim(struct sim_buffer *buffer)
{
	memset(buffer->bytes, 0, buffer->length);
	buffer->after_write = forbid_write;
}

static void expect_failure(const struct model *model, const struct stp_cqe *cqe, bool *failed)
{
	if (!model->may_fail || *failed)
		assert_int_equal(cqe->status, *failed ? STP_WC_WR_FLUSH_ERR : STP_WC_SUCCESS);
	*failed = cqe->status;
}

static u8 completion_opcode(u8 opcode)
{
	static const u8 opcodes[STP_NUM_WR_OPCODES] = {
		[STP_WR_WRITE] = STP_WC_WRITE,
		[STP_WR_WRITE_IMM] = STP_WC_WRITE,
		[STP_WR_READ] = STP_WC_READ,
		[STP_WR_COMPARE_SWAP] = STP_WC_COMPARE_SWAP,
		[STP_WR_FETCH_ADD] = STP_WC_FETCH_ADD,
		[STP_WR_LOCAL_INV] = STP_WC_LOCAL_INV,
		[STP_WR_BIND_MW] = STP_WC_BIND_MW,
		[STP_WR_FLUSH] = STP_WC_FLUSH,
		[STP_WR_ATOMIC_WRITE] = STP_WC_ATOMIC_WRITE,
	};

	return is_send(opcode) ? STP_WC_SEND : opcodes[opcode];
}

static void expect_success(struct model *model, u32 index)
{
	const struct model_step *step = &model->steps[index];
	const struct sim_buffer *local = step->request.local;

	assert_true(index < model->trespass);
	assert_same_bytes(local->bytes, step->expected, local->length);
	expect_landed(model, index + 1);
	if (step->request.opcode == STP_WR_BIND_MW)
		step->window->state = WINDOW_OPEN;
	else if (step->request.opcode == STP_WR_LOCAL_INV)
		step->window->state = WINDOW_CLOSED;
}

static void take_send(struct model *model, u32 oldest, const struct stp_cqe *cqe)
{
	if (model->send_failed)
		assert_int_equal(cqe->wr_id, oldest);
	else if (cqe->status)
		model->first_failure = *cqe;
	expect_failure(model, cqe, &model->send_failed);
	if (!cqe->status)
		assert_int_equal(cqe->opcode,
				 completion_opcode(model->steps[cqe->wr_id].request.opcode));
	for (u32 i = oldest; i <= cqe->wr_id; i++) {
		const struct model_step *step = &model->steps[i];
		struct sim_buffer *local = step->request.local;

		if (i < cqe->wr_id || !cqe->status) {
			assert_int_equal(step->request.unsignalled, i < cqe->wr_id);
			expect_success(model, i);
		} else if (i >= model->trespass) {
			assert_same_bytes(local->bytes, step->expected, local->length);
		}
		reclaim(local);
	}
}

static u8 receive_flags(u8 opcode)
{
	if (opcode == STP_WR_SEND_INV)
		return STP_WC_WITH_INV;
	return has_immediate(opcode) ? STP_WC_WITH_IMM : 0;
}

/* Whatever became of the message, nothing beyond its length has changed. */
static void reclaim_receive(const struct model_step *step)
{
	u32 used = is_send(step->request.opcode) ? step->request.local->length : 0;

	for (u32 i = used; i < step->receive->length; i++)
		assert_int_equal(step->receive->bytes[i], MODEL_FILLING);
	reclaim(step->receive);
}

static void take_receive(struct model *model, u32 oldest, const struct stp_cqe *cqe)
{
	const struct model_step *step = &model->steps[model->receivers[oldest]];
	const struct sim_request *request = &step->request;

	assert_int_equal(cqe->wr_id, oldest);
	expect_failure(model, cqe, &model->receive_failed);
	if (!cqe->status) {
		assert_int_equal(cqe->opcode,
				 is_send(request->opcode) ? STP_WC_RECV : STP_WC_RECV_WRITE_IMM);
		assert_int_equal(cqe->length, request->local->length);
		assert_int_equal(cqe->flags, receive_flags(request->opcode));
		if (cqe->flags)
			assert_int_equal(cqe->immediate, request->immediate);
		if (is_send(request->opcode))
			assert_same_bytes(step->receive->bytes, step->expected, cqe->length);
		expect_landed(model, model->receivers[oldest] + 1);
	}
	reclaim_receive(step);
}

bool model_poll(struct model *model)
{
	struct sim_queue *send = &model->pair.client->send, *receive = &model->pair.server->receive;
	struct stp_cqe cqe;

	for (u32 oldest = receive->completed; sim_poll(receive, &cqe); oldest++)
		take_receive(model, oldest, &cqe);
	for (u32 oldest = send->completed; sim_poll(send, &cqe); oldest = send->completed)
		take_send(model, oldest, &cqe);
	return send->completed == send->posted;
}

void model_freeze_arena(struct model *model)
{
	if (!model->frozen_arena)
		model->frozen_arena = sim_snapshot(model->arena);
}

void model_tear_down(struct model *model)
{
	struct sim_endpoint *end = model->pair.client;
	struct model *reverse = model->reverse;

	model_poll(model);
	model_poll(reverse);
	while (end->send.completed < end->send.posted)
		reclaim(model->steps[end->send.completed++].request.local);
	while (end->receive.completed < end->receive.posted)
		reclaim_receive(&reverse->steps[reverse->receivers[end->receive.completed++]]);
	model->is_torn_down = true;
	model->send_failed = true;
	model_freeze_arena(reverse);
}

/* A request that failed may have left anything in its own range, but only there. */
static void expect_no_stray_byte(const struct model *model)
{
	u8 *bytes = sim_snapshot(model->arena);

	for (u32 i = 0; i < stp_min(model->num_steps, model->trespass); i++) {
		const struct sim_request *request = &model->steps[i].request;
		u32 offset = request->remote_offset;

		if (changes_arena(request->opcode) && i >= model->landed)
			memcpy(bytes + offset, model->expected_arena + offset,
			       request->local->length);
	}
	assert_same_bytes(bytes, model->expected_arena, model->arena->length);
}

static void expect_untouched(const struct sim_buffer *reclaimed)
{
	if (!reclaimed || !reclaimed->after_write || !reclaimed->length)
		return;
	assert_int_equal(reclaimed->bytes[0], 0);
	assert_same_bytes(reclaimed->bytes, reclaimed->bytes + 1, reclaimed->length - 1);
}

void model_conclude(struct model *model)
{
	const struct sim_queue *receive = &model->pair.server->receive;

	assert_true(model_poll(model));
	assert_int_equal(receive->completed, receive->posted);
	for (u32 i = 0; i < model->num_steps; i++) {
		expect_untouched(model->steps[i].request.local);
		expect_untouched(model->steps[i].receive);
	}
	if (model->frozen_arena)
		assert_same_bytes(model->arena->bytes, model->frozen_arena, model->arena->length);
	expect_no_stray_byte(model);
	if (!model->send_failed) {
		assert_false(model->receive_failed);
		assert_int_equal(receive->completed, model->num_receivers);
	}
}

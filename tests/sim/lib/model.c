// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model.h"

#include <string.h>

struct model *model_create(struct pair pair, u32 arena_size)
{
	struct model *model = sim_object(sizeof(*model), NULL);

	model->pair = pair;
	model->arena = sim_buffer_create(pair.server->node, arena_size);
	model->expected_arena = sim_snapshot(model->arena);
	return model;
}

static bool is_send(u8 opcode)
{
	return opcode == STP_WR_SEND || opcode == STP_WR_SEND_IMM;
}

static bool has_immediate(u8 opcode)
{
	return opcode == STP_WR_SEND_IMM || opcode == STP_WR_WRITE_IMM;
}

static bool is_atomic(u8 opcode)
{
	return opcode == STP_WR_FETCH_ADD || opcode == STP_WR_COMPARE_SWAP;
}

static bool fetches(u8 opcode)
{
	return opcode == STP_WR_READ || is_atomic(opcode);
}

static bool changes_arena(u8 opcode)
{
	return !is_send(opcode) && opcode != STP_WR_READ;
}

static u32 random_length(const struct model *model)
{
	const struct sim_endpoint *client = model->pair.client;
	u32 mtu = 128U << client->attr.path_mtu, most = model->arena->length;
	u64 near = SIM_PICK(1, 64, mtu, 3ULL * mtu, client->node->config.threshold);

	if (sim_chance(50 * PERCENT))
		return stp_min(near - 1 + sim_below(3), most);
	return sim_below(SIM_PICK(most / 8, most) + 1);
}

static struct sim_request random_request(const struct model *model, bool is_last)
{
	struct sim_request request = { .remote = model->arena };
	u32 length = sizeof(u64);

	request.opcode = SIM_PICK(STP_WR_SEND, STP_WR_SEND_IMM, STP_WR_WRITE, STP_WR_WRITE,
				  STP_WR_WRITE, STP_WR_WRITE_IMM, STP_WR_READ, STP_WR_READ,
				  STP_WR_FETCH_ADD, STP_WR_COMPARE_SWAP, STP_WR_ATOMIC_WRITE);
	if (!is_atomic(request.opcode) && request.opcode != STP_WR_ATOMIC_WRITE)
		length = random_length(model);
	request.local = sim_buffer_create(model->pair.client->node, length);
	request.remote_offset = sim_below(model->arena->length - length + 1);
	if (length == sizeof(u64))
		request.remote_offset &= ~7U;
	request.unsignalled = !is_last && sim_chance(25 * PERCENT);
	request.immediate = sim_random();
	request.swap_or_add = sim_random();
	if (length == sizeof(u64) && sim_chance(50 * PERCENT))
		memcpy(&request.compare, model->expected_arena + request.remote_offset, length);
	if (!fetches(request.opcode) && length <= SIM_MAX_INLINE && sim_chance(50 * PERCENT))
		request.flags = STP_SEND_INLINE;
	return request;
}

static bool overlap(const struct sim_request *a, const struct sim_request *b)
{
	return a->remote_offset < b->remote_offset + b->local->length &&
	       b->remote_offset < a->remote_offset + a->local->length;
}

/* Without a fence, a READ may see what a later request wrote. */
static void note_overlaps(struct model *model, struct sim_request *request)
{
	for (u32 i = 0; i < model->num_steps; i++) {
		struct model_step *earlier = &model->steps[i];

		if (!overlap(&earlier->request, request))
			continue;
		earlier->is_overwritten = true;
		if (earlier->request.opcode == STP_WR_READ &&
		    i >= model->pair.client->send.completed)
			request->flags |= STP_SEND_FENCE;
	}
}

static void apply(struct model *model, struct model_step *step)
{
	const struct sim_request *request = &step->request;
	u8 *target = model->expected_arena + request->remote_offset;
	u64 word;

	step->expected = sim_snapshot(request->local);
	if (fetches(request->opcode))
		memcpy(step->expected, target, request->local->length);
	else if (changes_arena(request->opcode))
		memcpy(target, step->expected, request->local->length);
	if (!is_atomic(request->opcode))
		return;
	memcpy(&word, target, sizeof(word));
	if (request->opcode == STP_WR_FETCH_ADD)
		word += request->swap_or_add;
	else if (word == request->compare)
		word = request->swap_or_add;
	memcpy(target, &word, sizeof(word));
}

void model_post_send(struct model *model, bool is_last)
{
	struct model_step *step = &model->steps[model->num_steps];
	struct sim_request *request = &step->request;

	*request = random_request(model, is_last);
	if (changes_arena(request->opcode))
		note_overlaps(model, request);
	apply(model, step);
	if (is_send(request->opcode) || has_immediate(request->opcode)) {
		u32 length = is_send(request->opcode) ? request->local->length : 0;

		step->receive =
			sim_buffer_create(model->pair.server->node, length + SIM_PICK(0, 100));
		model->receivers[model->num_receivers++] = model->num_steps;
	}
	model->num_steps++;
	sim_post_send(model->pair.client, request);
}

void model_post_receive(struct model *model)
{
	u32 next = model->pair.server->receive.posted;

	if (next < model->num_receivers)
		sim_post_receive(model->pair.server, model->steps[model->receivers[next]].receive);
}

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

static void take_send(struct model *model, u32 oldest, const struct stp_cqe *cqe)
{
	if (model->send_failed)
		assert_int_equal(cqe->wr_id, oldest);
	expect_failure(model, cqe, &model->send_failed);
	for (u32 i = oldest; i <= cqe->wr_id; i++) {
		const struct model_step *step = &model->steps[i];
		struct sim_buffer *local = step->request.local;
		bool succeeded = i < cqe->wr_id || !cqe->status;

		if (succeeded) {
			assert_int_equal(step->request.unsignalled, i < cqe->wr_id);
			assert_same_bytes(local->bytes, step->expected, local->length);
			expect_landed(model, i + 1);
		}
		reclaim(local);
	}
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
		assert_int_equal(cqe->flags, has_immediate(request->opcode) ? STP_WC_WITH_IMM : 0);
		if (cqe->flags)
			assert_int_equal(cqe->immediate, request->immediate);
		if (is_send(request->opcode))
			assert_same_bytes(step->receive->bytes, step->expected, cqe->length);
		expect_landed(model, model->receivers[oldest] + 1);
	}
	reclaim(step->receive);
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
	if (model->send_failed)
		return;
	assert_false(model->receive_failed);
	assert_int_equal(receive->completed, model->num_receivers);
	assert_same_bytes(model->arena->bytes, model->expected_arena, model->arena->length);
}

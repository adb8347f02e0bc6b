// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model.h"

#include <string.h>

#include "libstp/engine/verbs/windows.h"

static struct model *create_direction(struct pair pair)
{
	struct model *model = sim_object(sizeof(*model), NULL);
	struct sim_node *node = pair.server->node;
	struct stp_region region;

	model->pair = pair;
	model->trespass = MODEL_MAX_STEPS;
	model->arena = sim_buffer_create(node, SIM_PICK(8, 48, 48, 200) * KIB);
	model->expected_arena = sim_snapshot(model->arena);
	region = stp_key_find(&node->engine.keys, model->arena->key)->region;
	region.access |= STP_ACCESS_MW_BIND | STP_ACCESS_FLUSH_GLOBAL;
	assert_int_equal(stp_region_reregister(node->pd, &region, model->arena->key), 0);
	return model;
}

struct model *model_create(struct pair pair)
{
	struct model *model = create_direction(pair);

	model->reverse = create_direction(pair_reversed(pair));
	model->reverse->reverse = model;
	return model;
}

static bool fetches(u8 opcode)
{
	return opcode == STP_WR_READ || is_atomic(opcode);
}

static bool takes_a_word(u8 opcode)
{
	return is_atomic(opcode) || opcode == STP_WR_ATOMIC_WRITE;
}

static u32 right_for(u8 opcode)
{
	if (is_atomic(opcode))
		return STP_ACCESS_REMOTE_ATOMIC;
	return opcode == STP_WR_READ ? STP_ACCESS_REMOTE_READ : STP_ACCESS_REMOTE_WRITE;
}

static u32 random_length(const struct model *model, u32 most)
{
	const struct sim_endpoint *client = model->pair.client;
	u32 mtu = 128U << client->attr.path_mtu;
	u64 near = SIM_PICK(1, 64, mtu, 3ULL * mtu, client->node->config.threshold);

	if (client->node->config.chats && sim_chance(80 * PERCENT))
		return stp_min(sim_below(SIM_PICK(20, 140, 5000)), most);
	if (sim_chance(50 * PERCENT))
		return stp_min(near - 1 + sim_below(3), most);
	return sim_below(SIM_PICK(most / 8, most) + 1);
}

/* NULL if the one that chance picks is in another state. */
static struct model_window *pick_window(struct model *model, u32 state)
{
	struct model_window *window = &model->windows[sim_below(model->num_windows)];

	return model->num_windows && window->state == state ? window : NULL;
}

static struct model_step *begin_step(struct model *model, u8 opcode, u32 length)
{
	struct model_step *step = &model->steps[model->num_steps];

	assert_true(model->num_steps < MODEL_MAX_STEPS);
	step->request = (struct sim_request){
		.opcode = opcode,
		.local = sim_buffer_create(model->pair.client->node, length),
		.remote = model->arena,
	};
	step->request.immediate = sim_random();
	step->request.swap_or_add = sim_random();
	return step;
}

static struct sim_window range_of(const struct model *model, const struct model_window *window)
{
	return window ? window->grant
		      : (struct sim_window){ .length = model->arena->length,
					     .access = STP_ACCESS_REMOTE };
}

/* It lies within the window, or with none anywhere in the arena; half of them at an edge. */
static struct model_step *plan_access(struct model *model, u8 opcode, struct model_window *window,
				      u32 least)
{
	struct sim_window range = range_of(model, window);
	u32 length = takes_a_word(opcode) ? sizeof(u64)
					  : stp_max(random_length(model, range.length), least);
	struct model_step *step = begin_step(model, opcode, length);
	struct sim_request *request = &step->request;
	u32 slack = range.length - length, somewhere = sim_below(slack + 1);

	request->remote_offset = range.offset + SIM_PICK(0, slack, somewhere, somewhere);
	if (length == sizeof(u64))
		request->remote_offset &= ~7U;
	if (length == sizeof(u64) && sim_chance(50 * PERCENT))
		memcpy(&request->compare, model->expected_arena + request->remote_offset, length);
	if (!fetches(opcode) && length <= SIM_MAX_INLINE && sim_chance(50 * PERCENT))
		request->flags = STP_SEND_INLINE;
	if (window) {
		request->window = &window->grant;
		window->used_until = model->num_steps + 1;
		window->read_until =
			opcode == STP_WR_READ ? window->used_until : window->read_until;
	}
	return step;
}

static struct model_step *plan_transfer(struct model *model)
{
	u8 opcode = SIM_PICK(STP_WR_SEND, STP_WR_SEND_IMM, STP_WR_WRITE, STP_WR_WRITE, STP_WR_WRITE,
			     STP_WR_WRITE_IMM, STP_WR_READ, STP_WR_READ, STP_WR_FETCH_ADD,
			     STP_WR_COMPARE_SWAP, STP_WR_ATOMIC_WRITE);
	struct model_window *window = pick_window(model, WINDOW_OPEN);

	if (model->pair.client->node->config.chats && sim_chance(80 * PERCENT))
		opcode = SIM_PICK(STP_WR_SEND, STP_WR_SEND, STP_WR_SEND_IMM, STP_WR_WRITE,
				  STP_WR_WRITE, STP_WR_WRITE_IMM);
	if (is_send(opcode) || (window && !(window->grant.access & right_for(opcode))))
		window = NULL;
	return plan_access(model, opcode, window, 0);
}

static struct model_step *plan_flush(struct model *model)
{
	struct model_step *step = begin_step(model, STP_WR_FLUSH, 0);
	struct sim_request *request = &step->request;

	request->immediate = STP_FETH_VISIBLE | SIM_PICK(0, STP_FETH_WHOLE_REGION);
	request->remote_offset = sim_below(model->arena->length);
	request->flush_length = sim_below(model->arena->length - request->remote_offset + 1);
	return step;
}

static struct model_step *plan_bind(struct model *model)
{
	struct model *target = model->reverse;
	struct model_window *window = &target->windows[target->num_windows++];
	struct model_step *step = begin_step(model, STP_WR_BIND_MW, 0);
	struct sim_window *grant = &window->grant;
	u32 size = target->arena->length;

	window->is_type_2 = sim_chance(75 * PERCENT);
	assert_int_equal(stp_window_create(model->pair.client->node->pd,
					   window->is_type_2 ? STP_KEY_WINDOW_2 : STP_KEY_WINDOW_1,
					   &grant->key),
			 0);
	grant->key ^= sim_below(1 << STP_KEY_TAG_BITS);
	grant->offset = sim_below(size / 2) & ~7U;
	grant->length = sizeof(u64) + sim_below(size / 2 - sizeof(u64));
	grant->access = sim_below(2) ? STP_ACCESS_REMOTE : sim_random() & STP_ACCESS_REMOTE;
	if (window->is_type_2 && sim_below(2))
		grant->access |= STP_ACCESS_ZERO_BASED;
	step->window = window;
	step->request.remote = target->arena;
	step->request.window = grant;
	step->request.immediate = grant->key;
	return step;
}

/* NULL if there is no window to close. */
static struct model_step *plan_send_with_invalidate(struct model *model)
{
	struct model_window *window = pick_window(model, WINDOW_OPEN);
	struct model_step *step;

	if (!window || !window->is_type_2)
		return NULL;
	step = plan_access(model, STP_WR_SEND_INV, NULL, 0);
	step->request.immediate = window->grant.key;
	/* A READ may have to be performed again. */
	if (window->read_until > model->pair.client->send.completed)
		step->request.flags |= STP_SEND_FENCE;
	window->state = WINDOW_CLOSED;
	return step;
}

/* The same. The peer must have finished with it. */
static struct model_step *plan_invalidate(struct model *model)
{
	struct model_window *window = pick_window(model->reverse, WINDOW_OPEN);
	struct model_step *step;

	if (!window || !window->is_type_2 ||
	    window->used_until > model->pair.server->send.completed)
		return NULL;
	step = begin_step(model, STP_WR_LOCAL_INV, 0);
	step->window = window;
	step->request.immediate = window->grant.key;
	window->state = WINDOW_CHANGING;
	return step;
}

static struct model_step *plan_any(struct model *model)
{
	static struct model_step *(*const rarer[])(struct model *) = { plan_flush, plan_bind,
								       plan_send_with_invalidate,
								       plan_invalidate };
	u32 choice = sim_below(5 * STP_ARRAY_SIZE(rarer));
	struct model_step *step = choice < STP_ARRAY_SIZE(rarer) ? rarer[choice](model) : NULL;

	return step ? step : plan_transfer(model);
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
	struct sim_request *request = &step->request;
	u8 *target = model->expected_arena + request->remote_offset;
	u64 word;

	if (changes_arena(request->opcode))
		note_overlaps(model, request);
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

static void prepare_receive(struct model *model, struct model_step *step)
{
	u8 opcode = step->request.opcode;
	u32 length = (is_send(opcode) ? step->request.local->length : 0) + SIM_PICK(0, 100);

	if (!is_send(opcode) && !has_immediate(opcode))
		return;
	step->receive = sim_buffer_create(model->pair.server->node, length);
	memset(step->receive->bytes, MODEL_FILLING, length);
	model->receivers[model->num_receivers++] = model->num_steps;
}

static void post(struct model *model, struct model_step *step)
{
	step->expected = sim_snapshot(step->request.local);
	if (model->num_steps < model->trespass) {
		apply(model, step);
		prepare_receive(model, step);
	}
	model->num_steps++;
	sim_post_send(model->pair.client, &step->request);
}

void model_post_send(struct model *model, bool is_last)
{
	struct model_step *step;

	if (model->is_torn_down)
		return;
	step = plan_any(model);
	step->request.unsignalled = !is_last && sim_chance(25 * PERCENT);
	post(model, step);
}

void model_post_bind(struct model *model)
{
	post(model, plan_bind(model));
}

static void spoil(struct sim_request *request, struct sim_window range)
{
	u32 length = request->local->length, end = range.offset + range.length;
	bool is_word = takes_a_word(request->opcode);

	switch (sim_below(3)) {
	case 0:
		request->key_damage = 1 << sim_below(STP_KEY_TAG_BITS);
		break;
	case 1:
		request->remote_offset = is_word ? end & ~7U : end - length + 1;
		break;
	default:
		request->remote_offset = range.offset - (is_word ? sizeof(u64) : 1);
	}
}

void model_post_trespass(struct model *model)
{
	u8 opcode = SIM_PICK(STP_WR_WRITE, STP_WR_WRITE, STP_WR_READ, STP_WR_FETCH_ADD,
			     STP_WR_ATOMIC_WRITE);
	struct model_window *closed = pick_window(model, WINDOW_CLOSED);
	struct model_window *window = closed ? closed : pick_window(model, WINDOW_OPEN);
	struct model_step *step = plan_access(model, opcode, window, 1);
	struct sim_window range = range_of(model, window);

	if (!closed && range.access & right_for(opcode))
		spoil(&step->request, range);
	model->trespass = model->num_steps;
	post(model, step);
}

void model_post_receive(struct model *model)
{
	u32 next = model->pair.server->receive.posted;

	if (next < model->num_receivers && !model->reverse->is_torn_down)
		sim_post_receive(model->pair.server, model->steps[model->receivers[next]].receive);
}

void model_destroy_windows(struct model *model)
{
	struct stp_engine *engine = sim_enter(model->pair.server->node);

	for (u32 i = 0; i < model->num_windows; i++)
		assert_int_equal(stp_window_destroy(engine, model->windows[i].grant.key), 0);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Random programs on random networks, against the model. */
#include "tests/sim/lib/shm.h"
#include "lib/host.h"
#include "lib/model.h"
#include "tests/sim/lib/profile.h"

#define MAX_NODES  3
#define MAX_MODELS 64
#define FEW_MODELS 8
#define MAX_STEPS  96 /* among a few, beside those that open windows first or trespass */

struct program {
	struct sim_node *nodes[MAX_NODES];
	u32 num_nodes;
	struct model *models[MAX_MODELS];
	u32 num_models;
	enum weather weather;
};

static void vary(struct stp_qp_attr *attr, enum weather weather)
{
	if (sim_chance(25 * PERCENT))
		attr->sq_psn = STP_24_BITS - sim_below(100);
	attr->max_reads = SIM_PICK(1, 4, 64);
	attr->min_rnr_timer = SIM_PICK(1, 12);
	attr->timeout = weather == STORMY ? 0 : attr->timeout;
}

static void add_connection(struct program *program, u32 first)
{
	enum weather weather = program->weather;
	u32 second = sim_below(program->num_nodes - 1);
	struct pair pair =
		pair_between(program->nodes[first], program->nodes[second + (second >= first)]);
	struct model *model;

	pair.client->attr.path_mtu = SIM_PICK(1, 3, 3, 3);
	pair.server->attr.path_mtu = pair.client->attr.path_mtu;
	vary(&pair.client->attr, weather);
	vary(&pair.server->attr, weather);
	model = model_create(pair);
	program->models[program->num_models++] = model;
	program->models[program->num_models++] = model->reverse;
	sim_connect(pair.client, pair.server);
	sim_run_for(SIM_PICK(0, STP_MSEC));
	sim_connect(pair.server, pair.client);
	/* Its later QPs meet the same nodes through other peers. */
	if (sim_chance(10 * PERCENT))
		program->nodes[first]->block = program->nodes[first]->block % 2000 + 1;
}

static void share_host(struct program *program)
{
	struct sim_sharing sharing = { .config = sim_default_config() };

	sharing.config.threshold = SIM_PICK(0, 256, 4 * KIB, 64 * KIB);
	sharing.config.latency = SIM_PICK(0, 5, 200) * STP_USEC;
	sharing.config.chats = sim_chance(75 * PERCENT);
	sharing.can_copy = sim_chance(75 * PERCENT);
	sharing.lacks_fast_path = sim_chance(10 * PERCENT);
	sim_share_host(&sharing);
	program->num_nodes = 2;
	program->nodes[0] = sim_sides[0].node;
	program->nodes[1] = sim_sides[1].node;
}

static struct program random_program(enum weather weather)
{
	struct program program = { .num_nodes = 2 + sim_below(MAX_NODES - 1), .weather = weather };
	bool is_crowded = sim_chance(4 * PERCENT);
	bool ipv6 = sim_chance(25 * PERCENT);

	if (weather == INDOORS)
		share_host(&program);
	for (u32 i = 0; weather != INDOORS && i < program.num_nodes; i++)
		program.nodes[i] = random_node(weather, ipv6);
	do
		add_connection(&program, sim_below(program.num_nodes));
	while (program.num_models < (is_crowded ? MAX_MODELS : FEW_MODELS) &&
	       sim_chance((is_crowded ? 96 : 50) * PERCENT));
	return program;
}

static bool poll_all(const struct program *program)
{
	bool ended = true;

	for (u32 i = 0; i < program->num_models; i++)
		ended &= model_poll(program->models[i]);
	return ended;
}

static void pass_time(const struct program *program, u64 duration)
{
	for (u64 until = sim_now() + duration; sim_step(until);)
		poll_all(program);
}

static void open_windows(const struct program *program)
{
	for (u32 i = 0; i < program->num_models; i++)
		for (u32 count = sim_below(4); count; count--)
			model_post_bind(program->models[i]);
	SIM_AWAIT(poll_all(program));
}

/* It is called once, at some point in the middle. */
typedef void meddler(const struct program *program, struct model *model);

static void post_everything(const struct program *program, meddler *meddle)
{
	u32 steps = 1 + sim_below(stp_max(MAX_STEPS / program->num_models, 6)),
	    posted[MAX_MODELS] = {};
	u32 left = steps * program->num_models, meddle_at = sim_below(left);
	u32 pauses = SIM_PICK(0, 10, 50) * PERCENT, prompt = SIM_PICK(70, 100) * PERCENT;

	while (left) {
		u32 index = sim_below(program->num_models);
		struct model *model = program->models[index];

		if (posted[index] < steps) {
			model_post_send(model, ++posted[index] == steps);
			if (--left == meddle_at && meddle) {
				pass_time(program, sim_below(SIM_PICK(100, 5000) * STP_USEC));
				meddle(program, model);
			}
		}
		if (sim_chance(prompt))
			model_post_receive(model);
		if (sim_chance(pauses))
			pass_time(program, sim_below(SIM_PICK(20, 500, 5000) * STP_USEC));
	}
	pass_time(program, sim_below(2 * STP_MSEC));
	for (u32 i = 0; i < program->num_models * steps; i++)
		model_post_receive(program->models[i % program->num_models]);
}

static void run(const struct program *program, meddler *meddle)
{
	if (sim_chance(50 * PERCENT))
		open_windows(program);
	post_everything(program, meddle);
	SIM_AWAIT(poll_all(program) && sim_is_idle());
	/* This flushes the receives whose messages will never come. */
	for (u32 i = 0; i < program->num_models; i++)
		if (program->models[i]->may_fail && !program->models[i]->is_torn_down)
			sim_set_state(program->models[i]->pair.client, STP_QP_ERR);
	for (u32 i = 0; i < program->num_models; i++)
		model_conclude(program->models[i]);
}

static u64 total(const struct program *program, enum stp_counter which)
{
	u64 sum = 0;

	for (u32 i = 0; i < program->num_nodes; i++)
		sum += program->nodes[i]->counters.value[which];
	return sum;
}

SIM_TEST(calm_networks_need_no_timeout, 200)
{
	struct program program = random_program(CALM);

	run(&program, NULL);
	if (!total(&program, STP_CTR_RX_SOCKET_DROPS))
		assert_int_equal(total(&program, STP_CTR_LOCAL_ACK_TIMEOUT_ERR), 0);
}

SIM_TEST(faulty_networks_change_no_outcome, 400)
{
	struct program program = random_program(FAULTY);

	run(&program, NULL);
}

SIM_TEST(heavy_loss_changes_no_outcome, 100)
{
	struct program program = random_program(STORMY);

	run(&program, NULL);
}

static void cut_link(const struct program *program, struct sim_node *node, u64 duration)
{
	u32 loss = node->config.path.loss;

	node->config.path.loss = 100 * PERCENT;
	pass_time(program, duration);
	node->config.path.loss = loss;
}

static void interrupt(const struct program *program, struct model *model)
{
	struct sim_endpoint *client = model->pair.client;

	if (sim_below(2)) {
		cut_link(program, sim_below(2) ? client->node : model->pair.server->node,
			 sim_below(150 * STP_MSEC));
		return;
	}
	sim_set_state(client, STP_QP_SQD);
	pass_time(program, sim_below(10 * STP_MSEC));
	sim_set_state(client, STP_QP_RTS);
}

SIM_TEST(a_short_outage_or_a_drained_queue_changes_no_outcome, 150)
{
	struct program program = random_program(sim_variant(2) ? FAULTY : CALM);

	run(&program, interrupt);
}

static void cut_for_long(const struct program *program, struct model *model)
{
	cut_link(program, model->pair.server->node, sim_below(SIM_PICK(2, 6) * STP_SEC));
}

/* Peers give their connection up in the middle of a packet, and later agree on another. */
SIM_TEST(qps_that_never_give_up_outlast_any_outage, 100)
{
	struct program program = random_program(STORMY);

	for (u32 i = 0; i < program.num_nodes; i++)
		program.nodes[i]->config.path.loss = SIM_PICK(0, PERCENT);
	run(&program, cut_for_long);
}

/* With plain RoCEv2 a stopped process cannot be told from a dead one. */
static bool is_all_lossless(const struct program *program)
{
	for (u32 i = 0; i < program->num_models; i++)
		if (!stp_link_is_lossless(program->models[i]->pair.client->qp->route.link))
			return false;
	return true;
}

static void stop(const struct program *program, struct model *model)
{
	struct sim_node *node = model->pair.server->node;
	u64 longest = is_all_lossless(program) ? 3 * STP_SEC : 150 * STP_MSEC;

	node->is_stopped = true;
	pass_time(program, sim_below(longest));
	sim_node_continue(node);
	if (program->weather == INDOORS)
		sim_sides_poll_soon();
}

SIM_TEST(a_stopped_process_changes_no_outcome, 150)
{
	static const enum weather weathers[] = { CALM, FAULTY, INDOORS };
	struct program program = random_program(weathers[sim_variant(3)]);

	run(&program, stop);
}

/* Plain RoCEv2 needs room for a whole packet. */
static void change_mtus(const struct program *program, struct model *model)
{
	u32 least = is_all_lossless(program) ? 400 : 1200;

	for (u32 changes = 1 + sim_below(4); changes; changes--) {
		struct sim_endpoint *end = sim_below(2) ? model->pair.client : model->pair.server;

		end->node->config.path.mtu = least + sim_below(SIM_PICK(100, 1000, 9000));
		pass_time(program, sim_below(SIM_PICK(200, 5000) * STP_USEC));
	}
}

SIM_TEST(a_changing_mtu_changes_no_outcome, 150)
{
	struct program program = random_program(sim_variant(2) ? FAULTY : CALM);

	run(&program, change_mtus);
}

/* The other connections must come to no harm. */
static void doom_connection(struct model *model)
{
	model->may_fail = true;
	model->reverse->may_fail = true;
}

static void trespass(const struct program *program, struct model *model)
{
	(void)program;
	doom_connection(model);
	model_post_trespass(model);
}

static void expect_trespass_to_fail(enum weather weather)
{
	struct program program = random_program(weather);

	run(&program, trespass);
	/* A lost NAK turns the error into a timeout. */
	if (weather == FAULTY || total(&program, STP_CTR_RX_SOCKET_DROPS))
		return;
	for (u32 i = 0; i < program.num_models; i++) {
		const struct model *model = program.models[i];

		if (model->trespass < model->num_steps) {
			assert_int_equal(model->first_failure.wr_id, model->trespass);
			assert_int_equal(model->first_failure.status, STP_WC_REM_ACCESS_ERR);
		}
	}
}

SIM_TEST(a_request_beyond_its_grant_fails_and_touches_nothing, 300)
{
	expect_trespass_to_fail(sim_variant(2) ? FAULTY : CALM);
}

static struct sim_buffer *any_buffer(const struct model *model)
{
	u32 oldest = stp_min(model->pair.client->send.completed, model->num_steps - 1);
	const struct model_step *step =
		&model->steps[sim_below(2) ? oldest : sim_below(model->num_steps)];

	if (sim_chance(30 * PERCENT))
		return model->arena;
	return step->receive && sim_chance(50 * PERCENT) ? step->receive : step->request.local;
}

static void deregister(struct model *model, struct sim_buffer *buffer)
{
	if (buffer == model->arena) {
		model_destroy_windows(model);
		model_freeze_arena(model);
	}
	sim_deregister(buffer);
}

static void tear_down(struct model *model)
{
	if (sim_below(2))
		sim_destroy_qp(model->pair.client);
	else
		sim_set_state(model->pair.client, STP_QP_RESET);
	model_tear_down(model);
}

static void harm_everybody(const struct program *program, const struct model *model)
{
	for (u32 i = 0; i < program->num_models; i++)
		program->models[i]->may_fail = true;
	if (sim_below(2))
		sim_host.refusals = 10 * PERCENT;
	else
		cut_link(program, model->pair.server->node, sim_below(2 * STP_SEC));
}

static void sabotage(const struct program *program, struct model *model)
{
	struct model *either = sim_below(2) ? model : model->reverse;

	doom_connection(model);
	switch (sim_below(7)) {
	case 0:
	case 5:
		deregister(model, any_buffer(model));
		break;
	case 1:
		any_buffer(model)->is_unmapped = true;
		break;
	case 2:
		model_destroy_windows(model);
		break;
	case 3:
		sim_set_state(either->pair.server, STP_QP_ERR);
		model_freeze_arena(either);
		break;
	case 4:
		tear_down(either);
		break;
	default:
		harm_everybody(program, model);
	}
}

SIM_TEST(after_sabotage_each_request_still_ends_once, 450)
{
	struct program program = random_program(sim_variant(2) ? FAULTY : CALM);

	run(&program, sabotage);
}

/* A new process takes the place of one that dies, and works with the others at once. */
static void restart(const struct program *program, struct model *model)
{
	struct sim_node *old = model->pair.server->node;
	struct program next = *program;
	u32 index = 0;

	for (u32 i = 0; i < program->num_models; i++) {
		if (program->models[i]->pair.client->node == old) {
			doom_connection(program->models[i]);
			model_tear_down(program->models[i]);
		}
	}
	old->is_dead = true;
	pass_time(program, sim_below(SIM_PICK(1, 1000, 100000, 2000000) * STP_USEC));
	while (next.nodes[index] != old)
		index++;
	next.nodes[index] = sim_node_restart(old);
	next.num_models = 0;
	do
		add_connection(&next, index);
	while (next.num_models < FEW_MODELS && sim_chance(30 * PERCENT));
	post_everything(&next, NULL);
	SIM_AWAIT(poll_all(&next));
	for (u32 i = 0; i < next.num_models; i++)
		model_conclude(next.models[i]);
}

SIM_TEST(a_restarted_process_harms_only_its_old_connections, 150)
{
	struct program program = random_program(sim_variant(2) ? FAULTY : CALM);

	run(&program, restart);
}

SIM_TEST(on_one_host_every_packet_arrives_and_is_counted, 300)
{
	struct program program = random_program(INDOORS);

	run(&program, sim_variant(2) ? interrupt : NULL);
	assert_int_equal(total(&program, STP_CTR_LOCAL_ACK_TIMEOUT_ERR), 0);
	assert_int_equal(total(&program, STP_CTR_RING_FAULTS), 0);
	assert_int_equal(total(&program, STP_CTR_LOCAL_RX_PACKETS),
			 total(&program, STP_CTR_LOCAL_TX_PACKETS));
	assert_int_equal(total(&program, STP_CTR_LOCAL_RX_BYTES),
			 total(&program, STP_CTR_LOCAL_TX_BYTES));
}

SIM_TEST(on_one_host_a_request_beyond_its_grant_fails, 250)
{
	expect_trespass_to_fail(INDOORS);
}

SIM_TEST(on_one_host_each_request_ends_once_after_sabotage, 300)
{
	struct program program = random_program(INDOORS);

	run(&program, sabotage);
}

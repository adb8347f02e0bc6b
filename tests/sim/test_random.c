// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Random programs on random networks, against the model. */
#include "lib/host.h"
#include "lib/model.h"

#define MAX_NODES  3
#define MAX_MODELS 8

enum weather {
	CALM,
	FAULTY,
	STORMY, /* so lossy that only QPs that never give up get through */
};

struct program {
	struct sim_node *nodes[MAX_NODES];
	u32 num_nodes;
	struct model *models[MAX_MODELS];
	u32 num_models;
	u32 steps; /* for each model */
};

static struct sim_path random_path(enum weather weather)
{
	struct sim_path path = { .queue = 64 * MIB };

	path.rate = SIM_PICK(GBIT, 10 * GBIT, 100 * GBIT);
	path.delay = SIM_PICK(2, 50, 50, 2000) * STP_USEC;
	if (weather == CALM)
		return path;
	path.queue = SIM_PICK(32 * KIB, 256 * KIB, 4 * MIB);
	path.loss = weather == STORMY ? 20 * PERCENT : SIM_PICK(0, 1, 1, 4) * PERCENT;
	path.duplication = SIM_PICK(0, 1, 20) * PERCENT;
	path.reordering = SIM_PICK(0, 1, 20) * PERCENT;
	path.corruption = SIM_PICK(0, 1) * PERCENT;
	path.lateness = SIM_PICK(10, 300, 5000) * STP_USEC;
	return path;
}

static struct sim_node *random_node(enum weather weather, bool ipv6)
{
	struct sim_config config = sim_default_config();

	config.path = random_path(weather);
	config.uplink_rate = SIM_PICK(GBIT, 10 * GBIT, 100 * GBIT);
	config.drain_rate = SIM_PICK(2 * GBIT, 100 * GBIT);
	config.latency = SIM_PICK(0, 5, 200) * STP_USEC;
	config.mtu = SIM_PICK(1500, 1500, 9000);
	config.send_buffer = SIM_PICK(32 * KIB, 256 * KIB);
	config.budget = SIM_PICK(68 * KIB, 256 * KIB, 4 * MIB);
	config.threshold = SIM_PICK(65, 4 * KIB, 16 * KIB);
	config.scheduled = sim_chance(90 * PERCENT);
	config.data_crc = sim_chance(10 * PERCENT);
	config.delays_acks = sim_chance(50 * PERCENT);
	config.predicts = sim_chance(60 * PERCENT);
	config.ipv6 = ipv6;
	return sim_node_create(&config);
}

static void add_direction(struct program *program, struct pair pair, enum weather weather)
{
	struct stp_qp_attr *attr = &pair.client->attr;

	if (sim_chance(25 * PERCENT))
		attr->sq_psn = STP_24_BITS - sim_below(100);
	attr->max_reads = SIM_PICK(1, 4, 64);
	attr->min_rnr_timer = SIM_PICK(1, 12);
	attr->timeout = weather == STORMY ? 0 : attr->timeout;
	program->models[program->num_models++] =
		model_create(pair, SIM_PICK(8 * KIB, 48 * KIB, 48 * KIB, 200 * KIB));
}

static void add_connection(struct program *program, enum weather weather)
{
	u32 first = sim_below(program->num_nodes);
	u32 second = sim_below(program->num_nodes - 1);
	struct pair pair =
		pair_between(program->nodes[first], program->nodes[second + (second >= first)]);

	pair.client->attr.path_mtu = SIM_PICK(1, 3, 3, 3);
	pair.server->attr.path_mtu = pair.client->attr.path_mtu;
	add_direction(program, pair, weather);
	add_direction(program, pair_reversed(pair), weather);
	sim_connect(pair.client, pair.server);
	sim_run_for(SIM_PICK(0, STP_MSEC));
	sim_connect(pair.server, pair.client);
}

static struct program random_program(enum weather weather)
{
	struct program program = { .num_nodes = 2 + sim_below(MAX_NODES - 1) };
	bool ipv6 = sim_chance(25 * PERCENT);

	for (u32 i = 0; i < program.num_nodes; i++)
		program.nodes[i] = random_node(weather, ipv6);
	do
		add_connection(&program, weather);
	while (program.num_models < MAX_MODELS && sim_chance(50 * PERCENT));
	program.steps = 1 + sim_below(2 * MODEL_MAX_STEPS / program.num_models);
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

static struct model *any_model(const struct program *program)
{
	return program->models[sim_below(program->num_models)];
}

/* `meddle` is called once, at some point in the middle. */
static void post_everything(const struct program *program, void (*meddle)(struct model *model))
{
	u32 left = program->steps * program->num_models, meddle_at = sim_below(left);
	u32 pauses = SIM_PICK(0, 10, 50) * PERCENT, prompt = SIM_PICK(70, 100) * PERCENT;

	while (left) {
		struct model *model = any_model(program);

		if (model->num_steps < program->steps) {
			model_post_send(model, model->num_steps + 1 == program->steps);
			if (--left == meddle_at && meddle) {
				pass_time(program, sim_below(SIM_PICK(100, 5000) * STP_USEC));
				meddle(model);
			}
		}
		if (sim_chance(prompt))
			model_post_receive(model);
		if (sim_chance(pauses))
			pass_time(program, sim_below(SIM_PICK(20, 500, 5000) * STP_USEC));
	}
	pass_time(program, sim_below(2 * STP_MSEC));
	for (u32 i = 0; i < program->num_models * program->steps; i++)
		model_post_receive(program->models[i % program->num_models]);
}

static void run(const struct program *program, void (*meddle)(struct model *model))
{
	post_everything(program, meddle);
	SIM_AWAIT(poll_all(program) && sim_is_idle());
	for (u32 i = 0; meddle && i < program->num_models; i++)
		sim_set_state(program->models[i]->pair.server, STP_QP_ERR);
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

static struct sim_buffer *any_buffer(const struct model *model)
{
	const struct model_step *step = &model->steps[sim_below(model->num_steps)];

	if (sim_chance(30 * PERCENT))
		return model->arena;
	return step->receive && sim_chance(50 * PERCENT) ? step->receive : step->request.local;
}

static void sabotage(struct model *model)
{
	switch (sim_below(4)) {
	case 0:
		sim_deregister(any_buffer(model));
		break;
	case 1:
		any_buffer(model)->is_unmapped = true;
		break;
	case 2:
		sim_set_state(sim_below(2) ? model->pair.client : model->pair.server, STP_QP_ERR);
		break;
	default:
		sim_host.refusals = 10 * PERCENT;
	}
}

SIM_TEST(after_sabotage_each_request_still_ends_once, 300)
{
	struct program program = random_program(sim_variant(2) ? FAULTY : CALM);

	for (u32 i = 0; i < program.num_models; i++)
		program.models[i]->may_fail = true;
	run(&program, sabotage);
}

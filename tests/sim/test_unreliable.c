// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Random programs on UC and UD. Outside a stream a message may be lost, late or repeated. */
#include <string.h>

#include "lib/model.h"
#include "tests/sim/lib/profile.h"

#define MAX_STEPS 40
#define RECEIVES  (2 * MAX_STEPS)
#define ARENA	  (64 * KIB)

struct program {
	struct pair pair;
	struct sim_buffer *arena;
	u8 *expected_arena;
	struct sim_request requests[MAX_STEPS];
	struct sim_buffer *receives[RECEIVES];
	u32 num_steps;
	u32 longest;
	u32 header; /* before the payload of a receive */
	bool is_datagram;
};

static void open_program(struct program *program, enum weather weather)
{
	enum stp_qp_type type = program->is_datagram ? STP_QP_UD : STP_QP_UC;
	bool ipv6 = sim_chance(25 * PERCENT);
	struct pair *pair = &program->pair;

	pair->client = sim_endpoint_of_type(random_node(weather, ipv6), type);
	pair->server = sim_endpoint_of_type(random_node(weather, ipv6), type);
	if (sim_chance(25 * PERCENT))
		pair->client->attr.sq_psn = STP_24_BITS - sim_below(100);
	pair_connect(*pair);
	program->longest = program->is_datagram ? KIB : 6 * KIB;
	program->header = program->is_datagram ? STP_GRH_SIZE : 0;
	program->arena = sim_buffer_create(pair->server->node, ARENA);
	program->expected_arena = sim_snapshot(program->arena);
	for (u32 i = 0; i < RECEIVES; i++) {
		program->receives[i] =
			sim_buffer_create(pair->server->node, program->header + program->longest);
		sim_post_receive(pair->server, program->receives[i]);
	}
}

static void post(struct program *program)
{
	struct sim_request *request = &program->requests[program->num_steps++];
	u32 length = sim_below(2) ? sim_below(program->longest + 1) : SIM_PICK(0, 1, KIB);

	request->opcode = SIM_PICK(STP_WR_SEND, STP_WR_SEND_IMM);
	if (program->is_datagram)
		request->peer = program->pair.server;
	else if (sim_below(2))
		request->opcode = SIM_PICK(STP_WR_WRITE, STP_WR_WRITE_IMM);
	request->local = sim_buffer_create(program->pair.client->node, length);
	request->immediate = sim_random();
	if (changes_arena(request->opcode)) {
		request->remote = program->arena;
		request->remote_offset = sim_below(ARENA - length + 1);
		request->key_damage = length && sim_chance(10 * PERCENT);
		if (!request->key_damage)
			memcpy(program->expected_arena + request->remote_offset,
			       request->local->bytes, length);
	}
	sim_post_send(program->pair.client, request);
}

static bool takes_receive(const struct sim_request *request)
{
	return request->opcode != STP_WR_WRITE && !request->key_damage;
}

static bool delivers(const struct program *program, const struct sim_request *request,
		     const struct stp_cqe *cqe)
{
	const struct sim_buffer *sent = request->local;

	if (!takes_receive(request) || cqe->length != program->header + sent->length ||
	    has_immediate(request->opcode) != !!(cqe->flags & STP_WC_WITH_IMM) ||
	    (has_immediate(request->opcode) && cqe->immediate != request->immediate))
		return false;
	if (!is_send(request->opcode))
		return cqe->opcode == STP_WC_RECV_WRITE_IMM;
	return cqe->opcode == STP_WC_RECV &&
	       !memcmp(program->receives[cqe->wr_id]->bytes + program->header, sent->bytes,
		       sent->length);
}

static void expect_everything_in_order(const struct program *program)
{
	for (u32 i = 0; i < program->num_steps; i++) {
		struct stp_cqe cqe;

		if (!takes_receive(&program->requests[i]))
			continue;
		cqe = sim_wait(&program->pair.server->receive);
		assert_int_equal(cqe.status, STP_WC_SUCCESS);
		assert_true(delivers(program, &program->requests[i], &cqe));
	}
	assert_false(sim_poll(&program->pair.server->receive, &(struct stp_cqe){}));
	assert_same_bytes(program->arena->bytes, program->expected_arena, ARENA);
}

static void expect_nothing_wrong(const struct program *program)
{
	struct stp_cqe cqe;

	while (sim_poll(&program->pair.server->receive, &cqe)) {
		bool was_sent = false;

		for (u32 i = 0; i < program->num_steps; i++)
			was_sent |= delivers(program, &program->requests[i], &cqe);
		assert_int_equal(cqe.status, STP_WC_SUCCESS);
		assert_true(was_sent);
	}
	for (u32 i = 0; i < program->num_steps; i++) {
		const struct sim_request *request = &program->requests[i];
		u32 offset = request->remote_offset;

		if (request->remote && !request->key_damage)
			memcpy(program->arena->bytes + offset, program->expected_arena + offset,
			       request->local->length);
	}
	assert_same_bytes(program->arena->bytes, program->expected_arena, ARENA);
}

SIM_TEST(what_arrives_is_what_was_sent, 300)
{
	struct program program = { .is_datagram = sim_variant(2) };
	enum weather weather = sim_variant(3);
	bool is_lossless;

	open_program(&program, weather);
	is_lossless = program.pair.client->node->config.scheduled &&
		      program.pair.server->node->config.scheduled && weather != STORMY;
	/* The first datagram starts the handshake, and may pass it. */
	is_lossless &= !program.is_datagram;
	for (u32 steps = 1 + sim_below(MAX_STEPS); steps; steps--) {
		post(&program);
		sim_run_for(SIM_PICK(0, 0, 50) * STP_USEC);
	}
	for (u32 i = 0; i < program.num_steps; i++)
		expect_status(&program.pair.client->send, SUCCESS);
	SIM_AWAIT(sim_is_idle());
	if (is_lossless ||
	    (weather == CALM && !COUNTER(program.pair.server->node, RX_SOCKET_DROPS)))
		expect_everything_in_order(&program);
	else
		expect_nothing_wrong(&program);
}

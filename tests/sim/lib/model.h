/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the verbs promise of one direction of a connection: requests take effect one after another.
 * Random requests go from the client to one arena at the server, where they often overlap.
 */
#ifndef TESTS_SIM_MODEL_H
#define TESTS_SIM_MODEL_H

#include "pair.h"

#define MODEL_MAX_STEPS 48

struct model_step {
	struct sim_request request;
	struct sim_buffer *receive;
	u8 *expected; /* in the buffer that the request fills, or carried to the arena */
	bool is_overwritten;
};

struct model {
	struct pair pair;
	struct sim_buffer *arena;
	u8 *expected_arena;
	struct model_step steps[MODEL_MAX_STEPS];
	u32 num_steps;
	u32 receivers[MODEL_MAX_STEPS]; /* the steps that take a receive */
	u32 num_receivers;
	u32 landed; /* the steps before this are known to have taken effect */
	bool may_fail;
	bool send_failed, receive_failed;
};

struct model *model_create(struct pair pair, u32 arena_size);

/* The last request must be signalled. Receives follow only by model_post_receive(). */
void model_post_send(struct model *model, bool is_last);
void model_post_receive(struct model *model);

/* Checks the completions that have come. Returns whether every request has ended. */
bool model_poll(struct model *model);

/* Once all is quiet: every receive has ended too, and memory is as it should be. */
void model_conclude(struct model *model);

#endif

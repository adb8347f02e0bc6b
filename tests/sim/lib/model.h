/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the verbs promise of one direction of a connection: requests take effect one after another.
 * Random requests go from the client to one arena at the server, where they often overlap.
 * model.c posts them and works out their effect; model_check.c judges what happens.
 */
#ifndef TESTS_SIM_MODEL_H
#define TESTS_SIM_MODEL_H

#include "pair.h"

#define MODEL_MAX_STEPS 56
#define MODEL_FILLING	0xa5 /* of a receive */

/* The server binds it and may invalidate it, both as the client of the reverse model. */
struct model_window {
	struct sim_window grant;
	enum {
		WINDOW_CHANGING,
		WINDOW_OPEN,
		WINDOW_CLOSED
	} state;
	u32 used_until; /* past the last step that goes through it */
	u32 read_until; /* the same for READs */
	bool is_type_2;
};

struct model_step {
	struct sim_request request;
	struct sim_buffer *receive;
	struct model_window *window; /* that it binds or invalidates */
	u8 *expected; /* in the buffer that the request fills, or carried to the arena */
	bool is_overwritten;
};

struct model {
	struct pair pair;
	struct model *reverse;
	struct sim_buffer *arena;
	u8 *expected_arena;
	u8 *frozen_arena; /* as it was when the last right to it ended, or NULL */
	struct model_step steps[MODEL_MAX_STEPS];
	u32 num_steps;
	u32 receivers[MODEL_MAX_STEPS]; /* the steps that take a receive */
	u32 num_receivers;
	struct model_window windows[MODEL_MAX_STEPS];
	u32 num_windows;
	u32 landed;   /* the steps before this are known to have taken effect */
	u32 trespass; /* this step, if there is one, and those after it must have none */
	struct stp_cqe first_failure;
	bool may_fail;
	bool send_failed, receive_failed;
	bool is_torn_down; /* the client's QP */
};

/* With its reverse. */
struct model *model_create(struct pair pair);

/* The last request must be signalled. Receives follow only by model_post_receive(). */
void model_post_send(struct model *model, bool is_last);
void model_post_bind(struct model *model);
void model_post_receive(struct model *model);

/* A request with a wrong or stale key, without the right, or just outside its range. */
void model_post_trespass(struct model *model);

void model_destroy_windows(struct model *model);

/* From now on the arena must not change. */
void model_freeze_arena(struct model *model);

/* The client's QP has been reset or destroyed: nothing more completes there, or touches memory. */
void model_tear_down(struct model *model);

/* Checks the completions that have come. Returns whether every request has ended. */
bool model_poll(struct model *model);

/* Once all is quiet: every receive has ended too, and memory is as it should be. */
void model_conclude(struct model *model);

static inline bool is_send(u8 opcode)
{
	return opcode == STP_WR_SEND || opcode == STP_WR_SEND_IMM || opcode == STP_WR_SEND_INV;
}

static inline bool has_immediate(u8 opcode)
{
	return opcode == STP_WR_SEND_IMM || opcode == STP_WR_WRITE_IMM;
}

static inline bool is_atomic(u8 opcode)
{
	return opcode == STP_WR_FETCH_ADD || opcode == STP_WR_COMPARE_SWAP;
}

static inline bool changes_arena(u8 opcode)
{
	return opcode == STP_WR_WRITE || opcode == STP_WR_WRITE_IMM ||
	       opcode == STP_WR_ATOMIC_WRITE || is_atomic(opcode);
}

#endif

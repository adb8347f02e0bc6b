/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Connections that are kept busy with one long message after another. */
#ifndef TESTS_SIM_LOAD_H
#define TESTS_SIM_LOAD_H

#include "pair.h"

#define LOAD_MAX_FLOWS 32

struct load {
	struct message flows[LOAD_MAX_FLOWS];
	u32 forgotten[LOAD_MAX_FLOWS];
	u32 num_flows;
	u32 depth;				/* messages outstanding on each */
	void (*check)(const struct load *load); /* if set, called after each event */
};

/* Joins the two nodes by one more connection. */
void load_add(struct load *load, struct sim_node *client, struct sim_node *server, u8 opcode,
	      u32 length);

/* Returns the payload's rate, as a percentage of `rate`. Every completion must be a success. */
u32 load_run(struct load *load, u64 duration, u64 rate);

/* Messages that a flow has finished. */
static inline u32 load_progress(const struct load *load, u32 flow)
{
	return load->flows[flow].pair.client->send.completed - load->forgotten[flow];
}

/* Counts progress afresh. */
void load_forget(struct load *load);

/* The slowest flow has done at least this percentage of the fastest's work. */
u32 load_fairness(const struct load *load);

#endif

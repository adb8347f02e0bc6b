/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Two nodes on one host, which talk through the real areas of libstp/user/shm. A run has one
 * such pair at most. A program that links this must also link with its wraps: see CMakeLists.txt.
 */
#ifndef TESTS_SIM_LIB_SHM_H
#define TESTS_SIM_LIB_SHM_H

#include "libstp/user/shm/peers.h"
#include "node.h"

struct sim_side {
	struct sim_node *node;
	struct stp_shm_peers peers;
	struct stp_shm_peer other;
	struct sim_event poll;
	bool is_stalled; /* it takes nothing from its rx ring */
	u32 batches_sent;
	u32 fast_path_slots; /* that it has filled */
};

extern struct sim_side sim_sides[2];

struct sim_sharing {
	struct sim_config config; /* of which the threshold and the latency count */
	bool can_copy;		  /* between the processes */
	bool is_asleep;
	bool lacks_fast_path;
};

/* Creates both nodes. */
void sim_share_host(const struct sim_sharing *sharing);

/* Has both sides look at their areas. */
void sim_sides_poll_soon(void);

static inline struct sim_side *sim_side_of(const struct stp_engine *engine)
{
	for (u32 i = 0; i < STP_ARRAY_SIZE(sim_sides); i++)
		if (sim_sides[i].node && engine == &sim_sides[i].node->engine)
			return &sim_sides[i];
	return NULL;
}

#endif

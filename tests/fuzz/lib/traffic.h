/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Two simulated programs, whose every step the input chooses, and a medium between them that it can
 * damage. Whatever arrives, each request completes once, sends complete in order, no byte changes
 * that was not granted, and the simulator's own checks hold.
 */
#ifndef TESTS_FUZZ_TRAFFIC_H
#define TESTS_FUZZ_TRAFFIC_H

#include "input.h"
#include "libstp/engine/extensions/regions/named.h"
#include "tests/sim/lib/node.h"

#define NUM_SIDES 2

struct medium {
	void (*damage)(struct input *input);
	/* Only a local one has these. The second follows the opening of a region by name. */
	u32 (*share)(struct stp_named *named, const struct stp_qp *qp, u32 access);
	void (*map)(const struct stp_qp *qp, u32 ticket);
};

/* Uses up the input. It is followed by sim_end(). */
void traffic_run(struct input *input, struct sim_node *nodes[NUM_SIDES],
		 const struct medium *medium);

/* Fires an event, unless none is near or this run has had its share. */
bool traffic_step(void);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A simulated network that keeps its latest datagrams, as models for forged ones. */
#ifndef TESTS_FUZZ_NETWORK_H
#define TESTS_FUZZ_NETWORK_H

#include "traffic.h"

/* What the input chooses of it. The caller adds the wire's version and its checks. */
struct sim_config network_config(struct input *input);

/* A whole run between two nodes. `see` may be NULL, and is shown each datagram that is sent. */
void network_run(struct input *input, const struct sim_config configs[NUM_SIDES],
		 void (*see)(const struct sim_frame *frame),
		 void (*forge)(struct input *input, const struct sim_frame *like));

/* A copy that is cut short or lengthened with zeros, as the input says. */
struct sim_frame *network_resize(struct input *input, const struct sim_frame *like);

#endif

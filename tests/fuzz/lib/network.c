// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "network.h"

#include <string.h>

#define HISTORY 16

static struct wire {
	void (*see)(const struct sim_frame *frame);
	void (*forge)(struct input *input, const struct sim_frame *like);
	struct sim_frame *history[HISTORY];
	u32 sent;
	u32 awaited; /* `sent`, once the frame that is to be damaged has been */
	bool drops_it;
} wire;

static bool watch(void *context, const struct sim_frame *frame, const struct stp_packet *packet)
{
	(void)context, (void)packet;
	if (wire.see)
		wire.see(frame);
	if (wire.awaited && wire.sent == wire.awaited)
		return true;
	if (wire.history[wire.sent % HISTORY])
		sim_frame_free(wire.history[wire.sent % HISTORY]);
	wire.history[wire.sent++ % HISTORY] = sim_frame_copy(frame);
	return wire.sent != wire.awaited || !wire.drops_it;
}

/* Works on a frame of the past, or waits for one and comes before it or in its place. */
static void damage(struct input *input)
{
	u32 choices = input_number(input, 1), distance = input_number(input, 1);
	const struct sim_frame *like;

	if (choices & 1) {
		wire.awaited = wire.sent + 1 + distance;
		wire.drops_it = choices & 2;
		while (wire.sent != wire.awaited && traffic_step())
			;
		wire.awaited = 0;
		distance = 0;
	}
	like = wire.history[(wire.sent - 1 - distance) % HISTORY];
	if (like)
		wire.forge(input, like);
}

struct sim_frame *network_resize(struct input *input, const struct sim_frame *like)
{
	u32 size = input_below(input, 2) ? input_size(input, 13)
					 : stp_excess(like->size + input_below(input, 64), 32);
	struct sim_frame *frame = sim_frame_create(like->from, like->to, 1 + size);

	memcpy(frame->data, like->data, stp_min(frame->size, like->size));
	return frame;
}

struct sim_config network_config(struct input *input)
{
	struct sim_config config = sim_default_config();
	u32 choices = input_number(input, 1);

	config.threshold = 4 * KIB;
	config.path.marking = choices & 1 ? 10 * PERCENT : 0;
	config.ipv6 = choices & 4;
	config.delays_acks = choices & 8;
	config.mtu = choices & 16 ? 1500 : 9000;
	config.budget = choices & 32 ? 104 * KIB : 2 * MIB;
	config.path.loss = config.path.reordering = choices & 64 ? 10 * PERCENT : 0;
	config.send_buffer = choices & 128 ? 24 * KIB : 256 * KIB;
	return config;
}

void network_run(struct input *input, const struct sim_config configs[NUM_SIDES],
		 void (*see)(const struct sim_frame *frame),
		 void (*forge)(struct input *input, const struct sim_frame *like))
{
	static const struct medium network = { .damage = damage };
	struct sim_node *nodes[NUM_SIDES];

	sim_begin(1);
	wire = (struct wire){ .see = see, .forge = forge };
	for (u32 i = 0; i < NUM_SIDES; i++)
		nodes[i] = sim_node_create(&configs[i]);
	sim_watch(watch, NULL);
	traffic_run(input, nodes, &network);
	sim_end();
}

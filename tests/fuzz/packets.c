// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Packets and Hellos into live QPs: the peer's own, with whatever the input changes in them. */
#include <string.h>

#include "lib/traffic.h"

#define HISTORY 16

static struct wire {
	struct sim_frame *history[HISTORY];
	u32 sent;
	u32 awaited; /* `sent`, once the frame that is to be damaged has been */
	bool drops_it;
} wire;

static bool watch(void *context, const struct sim_frame *frame, const struct stp_packet *packet)
{
	(void)context, (void)packet;
	if (wire.awaited && wire.sent == wire.awaited)
		return true;
	if (wire.history[wire.sent % HISTORY])
		sim_frame_free(wire.history[wire.sent % HISTORY]);
	wire.history[wire.sent++ % HISTORY] = sim_frame_copy(frame);
	return wire.sent != wire.awaited || !wire.drops_it;
}

static struct sim_frame *resized(const struct sim_frame *like, u32 size)
{
	struct sim_frame *frame = sim_frame_create(like->from, like->to, size);

	memcpy(frame->data, like->data, stp_min(size, like->size));
	return frame;
}

/* Keeps the fields that both opcodes have, though they may lie elsewhere. */
static struct sim_frame *recast(const struct sim_frame *like, u8 opcode)
{
	struct stp_packet packet = { 0 };

	require(stp_packet_parse(&packet, like->data, like->size, STP_FRAMING_UDP));
	if (stp_opcodes[opcode].traits) {
		packet.opcode = opcode;
		packet.traits = stp_opcodes[opcode].traits;
	}
	if (!(packet.traits & STP_HAS_PAYLOAD))
		packet.length = 0;
	return sim_frame_of(like->from, like->to, &packet);
}

static void forge(struct input *input, const struct sim_frame *like, u32 method)
{
	struct sim_frame *frame;

	if (method == 0)
		frame = recast(like, input_number(input, 1));
	else if (method == 1)
		frame = resized(like, 1 + input_size(input, 13));
	else if (method == 2)
		frame = resized(like, 1 + stp_excess(like->size + input_below(input, 64), 32));
	else
		frame = sim_frame_copy(like);
	input_spoil(input, frame->data, stp_min(frame->size, 256));
	sim_frame_seal(frame);
	sim_deliver(frame);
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
		forge(input, like, choices >> 2 & 3);
}

void fuzz_prepare(void)
{
}

void fuzz_one(struct input *input)
{
	static const struct medium network = { .damage = damage };
	struct sim_config config = sim_default_config();
	u32 choices = input_number(input, 1);
	struct sim_node *nodes[NUM_SIDES];

	config.threshold = 4 * KIB;
	config.scheduled = (choices & 3) != 3;
	config.predicts = (choices & 3) == 1;
	config.data_crc = (choices & 3) == 2;
	config.ipv6 = choices & 4;
	config.delays_acks = choices & 8;
	config.mtu = choices & 16 ? 1500 : 9000;
	config.budget = choices & 32 ? 104 * KIB : 2 * MIB;
	config.path.loss = config.path.reordering = choices & 64 ? 10 * PERCENT : 0;
	config.send_buffer = choices & 128 ? 24 * KIB : 256 * KIB;

	sim_begin(1);
	wire = (struct wire){ 0 };
	for (u32 i = 0; i < NUM_SIDES; i++)
		nodes[i] = sim_node_create(&config);
	sim_watch(watch, NULL);
	traffic_run(input, nodes, &network);
	sim_end();
}

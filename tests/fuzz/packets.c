// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Plain RoCEv2 into live QPs: the peer's own packets, with whatever the input changes in them. */
#include "lib/network.h"

/* Keeps the fields that both opcodes have, though they may lie elsewhere. */
static struct sim_frame *recast(const struct sim_frame *like, u8 opcode)
{
	struct stp_packet packet = { 0 };

	if (!stp_packet_parse(&packet, like->data, like->size, STP_FRAMING_UDP))
		return sim_frame_copy(like);
	if (stp_opcodes[opcode].traits) {
		packet.opcode = opcode;
		packet.traits = stp_opcodes[opcode].traits;
	}
	if (!(packet.traits & STP_HAS_PAYLOAD))
		packet.length = 0;
	return sim_frame_of(like->from, like->to, &packet);
}

static void forge(struct input *input, const struct sim_frame *like)
{
	u32 method = input_below(input, 3);
	struct sim_frame *frame;

	if (method == 0)
		frame = recast(like, input_number(input, 1));
	else if (method == 1)
		frame = network_resize(input, like);
	else
		frame = sim_frame_copy(like);
	input_spoil(input, frame->data, stp_min(frame->size, 256));
	sim_frame_seal(frame);
	sim_deliver(frame);
}

void fuzz_prepare(void)
{
}

/* One end may offer version 2, which the other never takes. */
void fuzz_one(struct input *input)
{
	const struct sim_config config = network_config(input);
	struct sim_config configs[NUM_SIDES] = { config, config };

	configs[0].scheduled = input_below(input, 2);
	configs[1].scheduled = false;
	network_run(input, configs, NULL, forge);
}

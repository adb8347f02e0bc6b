// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tap.h"

#include "pair.h"

static bool take_one(u32 *count)
{
	if (!*count)
		return false;
	--*count;
	return true;
}

static bool watch(void *context, const struct sim_frame *frame, const struct stp_packet *packet)
{
	struct tap *tap = context;

	tap->packets[packet->opcode]++;
	tap->payload[packet->opcode] += packet->length;
	if (tap->keeps) {
		assert_true(tap->num_kept < TAP_MAX_KEPT);
		tap->kept[tap->num_kept++] = sim_frame_copy(frame);
	}
	if (is_data(packet) && tap->hole - packet->offset < packet->length &&
	    take_one(&tap->hole_drops))
		return false;
	return !take_one(&tap->drop_next[packet->opcode]);
}

struct tap *tap_open(void)
{
	struct tap *tap = sim_object(sizeof(*tap), NULL);

	sim_watch(watch, tap);
	return tap;
}

u64 tap_data_bytes(const struct tap *tap)
{
	return tap->payload[STP_OP_DATA] + tap->payload[STP_OP_DATA_CRC];
}

u32 tap_scheduled_packets(const struct tap *tap)
{
	u32 sum = 0;

	for (size_t opcode = STP_OP_DATA; opcode < STP_ARRAY_SIZE(tap->packets); opcode++)
		sum += tap->packets[opcode];
	return sum;
}

const struct sim_frame *tap_find(const struct tap *tap, u8 opcode, struct stp_packet *packet)
{
	const struct sim_frame *frame;
	u32 i = 0;

	do {
		assert_true(i < tap->num_kept);
		frame = tap->kept[i++];
	} while (frame->data[0] != opcode);
	assert_true(stp_packet_parse(packet, frame->data, frame->size, STP_FRAMING_UDP));
	return frame;
}

void tap_replay(struct tap *tap)
{
	tap->keeps = false;
	for (u32 left = tap->num_kept; left; left--) {
		u32 chosen = sim_below(left);
		struct sim_frame *frame = tap->kept[chosen];

		tap->kept[chosen] = tap->kept[left - 1];
		tap->kept[left - 1] = frame;
		sim_deliver(sim_frame_copy(frame));
	}
}

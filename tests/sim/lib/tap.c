// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tap.h"

#include "pair.h"

#define FIRST_VENDOR_OPCODE 0xc0

static bool take_one(u32 *count)
{
	if (!*count)
		return false;
	--*count;
	return true;
}

static bool note(struct tap *tap, const struct stp_packet *packet)
{
	tap->packets[packet->opcode]++;
	tap->payload[packet->opcode] += packet->length;
	return take_one(&tap->drop_next[packet->opcode]);
}

static bool note_stretch(struct tap *tap, const struct sim_frame *frame,
			 const struct stp_packet *stretch)
{
	struct stp_packet packets[STP_BURST_PACKETS];
	u32 count = sim_stretch_packets(stretch, packets);
	struct stp_stream_header header;
	bool drops = false;

	sim_frame_header(frame, &header);
	for (u32 i = 0; i < count; i++)
		drops |= note(tap, &packets[i]);
	if (header.flags & STP_STREAM_CLEAR_TO_SEND)
		drops |= take_one(&tap->drop_reports);
	return drops || (frame->from == tap->sender &&
			 tap->hole - header.offset < stretch->length && take_one(&tap->hole_drops));
}

static bool watch(void *context, const struct sim_frame *frame, const struct stp_packet *packet)
{
	struct tap *tap = context;
	bool drops = note(tap, packet);

	if (tap->keeps) {
		assert_true(tap->num_kept < TAP_MAX_KEPT);
		tap->kept[tap->num_kept++] = sim_frame_copy(frame);
	}
	if (packet->opcode == STP_OP_STREAM)
		drops |= note_stretch(tap, frame, packet);
	return !drops;
}

struct tap *tap_open(void)
{
	struct tap *tap = sim_object(sizeof(*tap), NULL);

	sim_watch(watch, tap);
	return tap;
}

void tap_make_hole(struct tap *tap, const struct sim_endpoint *sender, u32 distance, u32 drops)
{
	tap->sender = sender->node;
	tap->hole = sim_peer_of(sender)->tx.stream.end + distance;
	tap->hole_drops = drops;
}

u64 tap_data_bytes(const struct tap *tap)
{
	return tap->payload[STP_OP_STREAM];
}

u32 tap_scheduled_packets(const struct tap *tap)
{
	u32 sum = 0;

	for (size_t opcode = FIRST_VENDOR_OPCODE; opcode < STP_ARRAY_SIZE(tap->packets); opcode++)
		sum += tap->packets[opcode];
	return sum;
}

const struct sim_frame *tap_find(const struct tap *tap, u8 opcode, struct stp_packet *packet)
{
	struct stp_packet packets[STP_BURST_PACKETS];

	for (u32 i = 0;; i++) {
		u32 count;

		assert_true(i < tap->num_kept);
		assert_true(sim_frame_parse(tap->kept[i], packet));
		count = is_data(packet) ? sim_stretch_packets(packet, packets) : 0;
		for (u32 n = 0; n < count && packet->opcode != opcode; n++)
			*packet = packets[n];
		if (packet->opcode == opcode)
			return tap->kept[i];
	}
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

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Pipelined operations, long and short, take effect in the order of their posting. */
#include "../scenario.h"

#define ROUNDS 24
#define SLOT   ((size_t)LONG_MESSAGE)

/* Each process has a slot of memory for each round, and a spare one. */
struct rig {
	struct endpoint *self;
	struct connection *connection;
	struct buffer slots;
	struct buffer spare;
	struct remote remote;
	uint64_t seed[ROUNDS];
};

/* Periods of three and four, so that two operations meet with every pair of sizes. */
static size_t length_of(size_t round)
{
	const size_t lengths[] = { SLOT, SHORT_MESSAGE, 5000 };

	return lengths[round % ARRAY_SIZE(lengths)];
}

static size_t other_length_of(size_t round)
{
	const size_t lengths[] = { 8, SLOT, 70000, 1500 };

	return lengths[round % ARRAY_SIZE(lengths)];
}

static uint8_t *slot(const struct buffer *buffer, size_t round)
{
	return buffer->bytes + round * SLOT;
}

static struct rig rig_open(struct endpoint *self, bool filled)
{
	struct rig rig = {
		.self = self,
		.connection = connection_open(self, NULL),
		.slots = buffer_create(self, ROUNDS * SLOT),
		.spare = buffer_create(self, ROUNDS * SLOT),
	};

	for (size_t round = 0; round < ROUNDS; round++) {
		rig.seed[round] = new_seed(self);
		if (filled)
			pattern_fill(slot(&rig.slots, round), SLOT, rig.seed[round], 0);
	}
	rig.remote = buffer_exchange(self, &rig.slots);
	return rig;
}

static void rig_settle(struct rig *rig)
{
	expect_all_sends(rig->connection, IBV_WC_SUCCESS);
	barrier(rig->self);
}

static void rig_close(struct rig *rig)
{
	connection_close(rig->connection);
	buffer_destroy(&rig->slots);
	buffer_destroy(&rig->spare);
}

/* `offset` counts from the start of the target's slots. */
static void post_at(struct rig *rig, enum ibv_wr_opcode opcode, struct ibv_sge sge, size_t offset)
{
	post(rig->connection, opcode, sge,
	     (struct remote){ rig->remote.address + offset, rig->remote.rkey });
}

static void write_slot(struct rig *rig, size_t round, size_t offset)
{
	post_at(rig, IBV_WR_RDMA_WRITE, buffer_sge(&rig->slots, round * SLOT, length_of(round)),
		offset);
}

/* Each WRITE covers the end of the one before, which is what arrives last. */
static size_t overlapping_offset(size_t round)
{
	size_t end = SLOT + round * (SHORT_MESSAGE / 2);

	return end - length_of(round);
}

SCENARIO(data, overlapping_writes)
{
	struct rig rig = rig_open(self, self->initiator);

	for (size_t round = 0; round < ROUNDS; round++) {
		size_t offset = overlapping_offset(round);

		if (self->initiator)
			write_slot(&rig, round, offset);
		else
			pattern_fill(rig.spare.bytes + offset, length_of(round), rig.seed[round],
				     0);
		/* A long WRITE hides all before it, so look after each run of four. */
		if (round % 4 != 3)
			continue;
		rig_settle(&rig);
		if (!self->initiator)
			bytes_check(rig.slots.bytes, rig.spare.bytes, 2 * SLOT, 0);
		barrier(self);
	}
	rig_close(&rig);
}

/* When a SEND is received, the WRITE before it is all there. */
SCENARIO(data, write_then_send)
{
	struct rig rig = rig_open(self, self->initiator);

	for (size_t round = 0; !self->initiator && round < ROUNDS; round++)
		post_receive(rig.connection, buffer_sge(&rig.spare, round * SLOT, SLOT));
	barrier(self);

	for (size_t round = 0; round < ROUNDS; round++) {
		size_t sent = other_length_of(round);

		if (self->initiator) {
			write_slot(&rig, round, round * SLOT);
			post_at(&rig, IBV_WR_SEND, buffer_sge(&rig.slots, round * SLOT, sent), 0);
		} else {
			check_equal(expect_receive(rig.connection, IBV_WC_SUCCESS).byte_len, sent);
			pattern_check(slot(&rig.slots, round), length_of(round), rig.seed[round],
				      0);
			pattern_check(slot(&rig.spare, round), sent, rig.seed[round], 0);
		}
	}
	rig_settle(&rig);
	rig_close(&rig);
}

static size_t length_read_back(size_t round)
{
	return other_length_of(round) < length_of(round) ? other_length_of(round)
							 : length_of(round);
}

/* A READ of the end of what was just written returns the new bytes. */
SCENARIO(data, write_then_read)
{
	struct rig rig = rig_open(self, self->initiator);

	for (size_t round = 0; self->initiator && round < ROUNDS; round++) {
		size_t length = length_read_back(round);

		write_slot(&rig, round, round * SLOT);
		post_at(&rig, IBV_WR_RDMA_READ, buffer_sge(&rig.spare, round * SLOT, length),
			round * SLOT + length_of(round) - length);
	}
	rig_settle(&rig);
	for (size_t round = 0; self->initiator && round < ROUNDS; round++)
		pattern_check(slot(&rig.spare, round), length_read_back(round), rig.seed[round],
			      length_of(round) - length_read_back(round));
	rig_close(&rig);
}

/* A fenced SEND forwards what the READ before it has fetched. */
SCENARIO(data, read_then_fenced_send)
{
	struct rig rig = rig_open(self, !self->initiator);

	for (size_t round = 0; !self->initiator && round < ROUNDS; round++)
		post_receive(rig.connection, buffer_sge(&rig.spare, round * SLOT, SLOT));
	barrier(self);

	for (size_t round = 0; round < ROUNDS; round++) {
		struct ibv_sge sge = buffer_sge(&rig.slots, round * SLOT, length_of(round));
		struct ibv_send_wr forward = {
			.opcode = IBV_WR_SEND,
			.send_flags = IBV_SEND_FENCE,
			.sg_list = &sge,
			.num_sge = 1,
		};

		if (self->initiator) {
			post_at(&rig, IBV_WR_RDMA_READ, sge, round * SLOT);
			post_request(rig.connection, &forward);
		} else {
			expect_receive(rig.connection, IBV_WC_SUCCESS);
			pattern_check(slot(&rig.spare, round), sge.length, rig.seed[round], 0);
		}
	}
	rig_settle(&rig);
	rig_close(&rig);
}

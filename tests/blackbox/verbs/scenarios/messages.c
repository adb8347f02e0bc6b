// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Messages of every size and shape arrive whole. */
#include "../scenario.h"

#define LEAST_THRESHOLD (4 * KIB)
#define MOST_THRESHOLD	(256 * KIB)

static const enum ibv_wr_opcode all_opcodes[] = {
	IBV_WR_SEND,	  IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM,
	IBV_WR_RDMA_READ,
};

static size_t mtu_bytes(const struct endpoint *self)
{
	return (size_t)128 << self->mtu;
}

static void run_around(struct bundle *bundle, size_t length)
{
	run_basic_transfers(bundle, length - 1);
	run_basic_transfers(bundle, length);
	run_basic_transfers(bundle, length + 1);
}

SCENARIO(data, sizes)
{
	struct bundle bundle = bundle_open(self, NULL);

	run_around(&bundle, 1);
	run_around(&bundle, mtu_bytes(self));
	for (size_t threshold = LEAST_THRESHOLD; threshold <= MOST_THRESHOLD; threshold *= 2)
		run_around(&bundle, threshold);
	run_basic_transfers(&bundle, 2 * MIB + 3);
	bundle_close(&bundle);
}

/* Any other connections carry a megabyte each meanwhile. */
SCENARIO(huge, gigabyte)
{
	struct bundle bundle = bundle_open(self, NULL);
	struct transfer transfers[MAX_QPS];

	for (size_t op = 0; op < ARRAY_SIZE(basic_opcodes); op++) {
		for (size_t i = 0; i < MAX_QPS; i++)
			transfers[i] = (struct transfer){ .opcode = basic_opcodes[op],
							  .length = i ? MIB : GIB };
		run_transfers(&bundle, transfers, self->num_qps);
	}
	bundle_close(&bundle);
}

SCENARIO(data, immediate_data)
{
	const size_t lengths[] = { 0, 1, mtu_bytes(self), mtu_bytes(self) + 1, LONG_MESSAGE };
	struct bundle bundle = bundle_open(self, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		struct transfer transfer = { .opcode = IBV_WR_SEND_WITH_IMM, .length = lengths[i] };

		run_on_each(&bundle, transfer);
		transfer.opcode = IBV_WR_RDMA_WRITE_WITH_IMM;
		run_on_each(&bundle, transfer);
	}
	bundle_close(&bundle);
}

SCENARIO(data, inline_data)
{
	struct bundle bundle = bundle_open(self, NULL);
	struct transfer transfers[MAX_INLINE + 1];

	for (size_t length = 0; length <= MAX_INLINE; length++)
		transfers[length] = (struct transfer){
			.opcode = length % 2 ? IBV_WR_RDMA_WRITE : IBV_WR_SEND,
			.length = length,
			.flags = IBV_SEND_INLINE,
			.initiator_sges = length < 3 ? 1 : 1 + length % 3,
		};
	run_transfers(&bundle, transfers, ARRAY_SIZE(transfers));
	bundle_close(&bundle);
}

static void run_scattered(struct bundle *bundle, size_t length, unsigned int initiator_sges,
			  unsigned int receive_sges)
{
	for (size_t op = 0; op < ARRAY_SIZE(basic_opcodes); op++) {
		struct transfer transfer = {
			.opcode = basic_opcodes[op],
			.length = length,
			.initiator_sges = initiator_sges,
			.receive_sges = basic_opcodes[op] == IBV_WR_SEND ? receive_sges : 1,
		};

		run_on_each(bundle, transfer);
	}
}

SCENARIO(data, scatter_gather)
{
	const size_t lengths[] = { SHORT_MESSAGE, 3210, LONG_MESSAGE };
	struct bundle bundle = bundle_open(self, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		run_scattered(&bundle, lengths[i], 3, 1);
		run_scattered(&bundle, lengths[i], 1, 3);
		run_scattered(&bundle, lengths[i], MAX_SGES, MAX_SGES);
	}
	bundle_close(&bundle);
}

/* Each power of two up to half a megabyte is as likely a bound on a length as any other. */
static void run_mixture(struct bundle *bundle, size_t count, uint64_t mixture)
{
	struct transfer transfers[QUEUE_DEPTH];

	for (size_t i = 0; i < count; i++) {
		uint64_t dice = scramble(mixture * QUEUE_DEPTH + i);

		transfers[i] = (struct transfer){
			.opcode = all_opcodes[dice % ARRAY_SIZE(all_opcodes)],
			.length = (dice >> 32) % ((size_t)1 << (dice >> 8) % 20),
		};
	}
	run_transfers(bundle, transfers, count);
}

SCENARIO(data, full_queue)
{
	struct bundle bundle = bundle_open(self, NULL);

	for (uint64_t mixture = 0; mixture < 2; mixture++)
		run_mixture(&bundle, QUEUE_DEPTH, mixture);
	bundle_close(&bundle);
}

/* The wrap falls within a message of each kind, and then somewhere in a busy queue. */
SCENARIO(data, psn_wrap)
{
	const size_t lengths[] = { 3 * mtu_bytes(self), LONG_MESSAGE };
	struct connection_options options = { .first_psn = PSN_MASK };
	struct bundle bundle;

	for (size_t op = 0; op < ARRAY_SIZE(basic_opcodes); op++) {
		for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
			bundle = bundle_open(self, &options);
			run_on_each(&bundle, (struct transfer){ .opcode = basic_opcodes[op],
								.length = lengths[i] });
			run_basic_transfers(&bundle, SHORT_MESSAGE);
			bundle_close(&bundle);
		}
	}

	options.first_psn = PSN_MASK - 15;
	bundle = bundle_open(self, &options);
	run_mixture(&bundle, QUEUE_DEPTH / 2, 2);
	bundle_close(&bundle);
}

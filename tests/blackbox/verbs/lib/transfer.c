// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "transfer.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "check.h"
#include "pattern.h"

/* A destination that the peer names or a receive offers is this much longer than the message. */
#define SLACK 2000

/* One process's half of a transfer. */
struct half {
	const struct transfer *transfer;
	struct connection *connection;
	uint64_t seed;
	bool is_source;
	unsigned int num_parts;
	struct buffer part[MAX_SGES];
	struct ibv_sge sge[MAX_SGES];
	struct remote remote;
};

const enum ibv_wr_opcode basic_opcodes[] = { IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ };

static bool is_send(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM;
}

static bool has_immediate(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static bool takes_receive(enum ibv_wr_opcode opcode)
{
	return is_send(opcode) || has_immediate(opcode);
}

static uint32_t immediate_of(const struct half *half)
{
	return (uint32_t)scramble(~half->seed);
}

/* Cuts `length` into parts of uneven sizes, none empty if that can be helped. */
static void create_parts(struct half *half, size_t length)
{
	struct endpoint *self = half->connection->endpoint;

	for (unsigned int i = 0; i < half->num_parts; i++) {
		size_t parts_left = half->num_parts - i;
		size_t share = length / parts_left;
		size_t size = length;

		if (parts_left > 1)
			size = share ? 1 + scramble(half->seed + i + self->initiator) % share : 0;
		half->part[i] = buffer_create(self, size);
		half->sge[i] = buffer_sge(&half->part[i], 0, size);
		length -= size;
	}
}

static void fill_parts(struct half *half)
{
	size_t position = 0;

	for (unsigned int i = 0; i < half->num_parts; i++) {
		pattern_fill(half->part[i].bytes, half->part[i].length, half->seed, position);
		position += half->part[i].length;
	}
}

static void check_parts(const struct half *half)
{
	size_t position = 0;

	for (unsigned int i = 0; i < half->num_parts; i++) {
		const struct buffer *part = &half->part[i];
		size_t used = MIN(part->length, half->transfer->length - position);

		pattern_check(part->bytes, used, half->seed, position);
		blank_check(part->bytes + used, part->length - used, "the room after a message");
		position += used;
	}
}

static void prepare(struct half *half)
{
	const struct transfer *transfer = half->transfer;
	struct endpoint *self = half->connection->endpoint;
	bool has_slack;

	half->seed = new_seed(self);
	half->is_source = self->initiator != (transfer->opcode == IBV_WR_RDMA_READ);
	half->num_parts =
		MAX(1, self->initiator ? transfer->initiator_sges : transfer->receive_sges);
	has_slack = !self->initiator && !half->is_source;

	create_parts(half, transfer->length + (has_slack ? SLACK : 0));
	if (half->is_source)
		fill_parts(half);
	if (!self->initiator && takes_receive(transfer->opcode))
		post_receive_list(half->connection, half->sge,
				  is_send(transfer->opcode) ? half->num_parts : 0);
	half->remote = buffer_exchange(self, &half->part[0]);
}

static void initiate(struct half *half)
{
	struct ibv_send_wr request = {
		.opcode = half->transfer->opcode,
		.send_flags = half->transfer->flags,
		.sg_list = half->sge,
		.num_sge = half->transfer->length ? (int)half->num_parts : 0,
		.imm_data = immediate_of(half),
		.wr.rdma = { .remote_addr = half->remote.address, .rkey = half->remote.rkey },
	};

	post_request(half->connection, &request);
	/* Inline data has been copied by now, so its buffers are free for other use. */
	if (request.send_flags & IBV_SEND_INLINE) {
		half->seed = ~half->seed;
		fill_parts(half);
	}
}

static void complete_at_initiator(struct half *half)
{
	struct ibv_wc wc = expect_send(half->connection, IBV_WC_SUCCESS);
	enum ibv_wr_opcode opcode = half->transfer->opcode;

	if (opcode == IBV_WR_RDMA_READ) {
		check_equal(wc.opcode, IBV_WC_RDMA_READ);
		check_equal(wc.byte_len, half->transfer->length);
	} else {
		check_equal(wc.opcode, is_send(opcode) ? IBV_WC_SEND : IBV_WC_RDMA_WRITE);
	}
}

static void complete_at_target(struct half *half)
{
	struct ibv_wc wc = expect_receive(half->connection, IBV_WC_SUCCESS);
	enum ibv_wr_opcode opcode = half->transfer->opcode;

	check_equal(wc.opcode, is_send(opcode) ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM);
	check_equal(wc.byte_len, half->transfer->length);
	check_equal(!!(wc.wc_flags & IBV_WC_WITH_IMM), has_immediate(opcode));
	if (has_immediate(opcode))
		check_equal(wc.imm_data, immediate_of(half));
}

static bool gets_completion(const struct half *half)
{
	return half->connection->endpoint->initiator || takes_receive(half->transfer->opcode);
}

/* The bytes are checked at once: a completion promises that they are all there. */
static void complete(struct half *half)
{
	if (half->connection->endpoint->initiator)
		complete_at_initiator(half);
	else
		complete_at_target(half);
	check_parts(half);
}

static void release(struct half *half)
{
	if (!gets_completion(half))
		check_parts(half);
	for (unsigned int i = 0; i < half->num_parts; i++)
		buffer_destroy(&half->part[i]);
}

void run_transfers(struct bundle *bundle, const struct transfer *transfers, size_t count)
{
	struct endpoint *self = bundle->endpoint;
	struct half *halves = calloc(count, sizeof(*halves));

	check(halves);
	printf("%zu transfers, the first of opcode %d and %zu bytes\n", count, transfers->opcode,
	       transfers->length);
	for (size_t i = 0; i < count; i++) {
		halves[i].transfer = &transfers[i];
		halves[i].connection = bundle->connection[i % self->num_qps];
		prepare(&halves[i]);
	}
	for (size_t i = 0; self->initiator && i < count; i++)
		initiate(&halves[i]);
	for (size_t i = 0; i < count; i++)
		if (gets_completion(&halves[i]))
			complete(&halves[i]);
	barrier(self);
	for (size_t i = 0; i < count; i++)
		release(&halves[i]);
	free(halves);
}

void run_on_each(struct bundle *bundle, struct transfer transfer)
{
	struct transfer copies[MAX_QPS];

	for (size_t i = 0; i < MAX_QPS; i++)
		copies[i] = transfer;
	run_transfers(bundle, copies, bundle->endpoint->num_qps);
}

void run_basic_transfers(struct bundle *bundle, size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(basic_opcodes); i++)
		run_on_each(bundle,
			    (struct transfer){ .opcode = basic_opcodes[i], .length = length });
}

struct bundle bundle_open(struct endpoint *self, const struct connection_options *options)
{
	struct bundle bundle = { .endpoint = self };

	for (unsigned int i = 0; i < self->num_qps; i++)
		bundle.connection[i] = connection_open(self, options);
	return bundle;
}

void bundle_close(struct bundle *bundle)
{
	for (unsigned int i = 0; i < bundle->endpoint->num_qps; i++)
		connection_close(bundle->connection[i]);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A wrong key or range gives the verbs error, flushes what follows, and touches no memory. */
#include <stdio.h>

#include "../scenario.h"

enum flaw {
	WRONG_KEY,
	STALE_KEY,
	FOREIGN_PD,
	NO_PERMISSION,
	STARTS_EARLY,
	ENDS_LATE,
	WRAPS_AROUND,
	NUM_FLAWS,
};

struct attempt {
	enum ibv_wr_opcode opcode;
	size_t length;
	enum flaw flaw;
	bool at_target; /* whose memory is wrongly named */
};

static uint64_t spoil_address(uint64_t address, const struct attempt *attempt)
{
	switch (attempt->flaw) {
	case STARTS_EARLY:
		return address - 1;
	case ENDS_LATE:
		return address + 1;
	case WRAPS_AROUND:
		return UINT64_MAX - attempt->length / 2;
	default:
		return address;
	}
}

static uint32_t spoil_key(uint32_t key, const struct attempt *attempt)
{
	return attempt->flaw == WRONG_KEY ? key ^ 1 : key;
}

/* Every right but the one that the attempt needs. */
static unsigned int insufficient_access(const struct attempt *attempt)
{
	if (!attempt->at_target)
		return IBV_ACCESS_REMOTE_READ;
	if (attempt->opcode == IBV_WR_RDMA_READ)
		return FULL_ACCESS & ~IBV_ACCESS_REMOTE_READ;
	return FULL_ACCESS & ~IBV_ACCESS_REMOTE_WRITE;
}

static struct buffer create_flawed_buffer(struct endpoint *self, struct ibv_pd *foreign_pd,
					  const struct attempt *attempt)
{
	return buffer_create_in(
		attempt->flaw == FOREIGN_PD ? foreign_pd : self->pd, attempt->length,
		attempt->flaw == NO_PERMISSION ? insufficient_access(attempt) : FULL_ACCESS);
}

static void initiate(struct connection *connection, const struct attempt *attempt,
		     struct ibv_sge sge, struct remote remote)
{
	struct remote spoilt_remote = remote;
	struct ibv_sge spoilt_sge = sge;

	if (attempt->at_target) {
		spoilt_remote.address = spoil_address(remote.address, attempt);
		spoilt_remote.rkey = spoil_key(remote.rkey, attempt);
	} else {
		spoilt_sge.addr = spoil_address(sge.addr, attempt);
		spoilt_sge.lkey = spoil_key(sge.lkey, attempt);
	}
	post(connection, attempt->opcode, spoilt_sge, spoilt_remote);
	/* Mostly a sound request, which must have no effect once the one before it has failed. */
	post(connection, attempt->opcode, sge, remote);

	expect_send(connection, attempt->at_target ? IBV_WC_REM_ACCESS_ERR : IBV_WC_LOC_PROT_ERR);
	expect_send(connection, IBV_WC_WR_FLUSH_ERR);
	check_equal(connection_state(connection), IBV_QPS_ERR);
}

static void run_attempt(struct endpoint *self, struct ibv_pd *foreign_pd,
			const struct attempt *attempt)
{
	bool is_flawed = self->initiator != attempt->at_target;
	bool is_source = self->initiator != (attempt->opcode == IBV_WR_RDMA_READ);
	struct connection *connection = connection_open(self, NULL);
	struct buffer buffer = is_flawed ? create_flawed_buffer(self, foreign_pd, attempt)
					 : buffer_create(self, attempt->length);
	struct ibv_sge sge = buffer_sge(&buffer, 0, buffer.length);
	struct remote remote = buffer_exchange(self, &buffer);
	uint64_t seed = new_seed(self);

	printf("opcode %d, %zu bytes, flaw %d\n", attempt->opcode, attempt->length, attempt->flaw);
	if (is_source)
		pattern_fill(buffer.bytes, buffer.length, seed, 0);
	if (is_flawed && attempt->flaw == STALE_KEY) {
		check_ok(ibv_dereg_mr(buffer.mr));
		buffer.mr = NULL;
	}
	if (!self->initiator && attempt->opcode == IBV_WR_SEND)
		post_receive(connection, sge);
	barrier(self);

	if (self->initiator)
		initiate(connection, attempt, sge, remote);
	else if (attempt->at_target)
		expect_async_event(self, IBV_EVENT_QP_ACCESS_ERR, connection->qp);
	barrier(self);

	connection_close(connection);
	if (is_source)
		pattern_check(buffer.bytes, buffer.length, seed, 0);
	else
		blank_check(buffer.bytes, buffer.length, "the destination");
	buffer_destroy(&buffer);
}

static void try_every_flaw(struct endpoint *self, enum ibv_wr_opcode opcode, bool at_target)
{
	struct ibv_pd *foreign_pd = ibv_alloc_pd(self->context);
	struct attempt attempt = { .opcode = opcode, .at_target = at_target };

	check(foreign_pd);
	for (attempt.flaw = 0; attempt.flaw < NUM_FLAWS; attempt.flaw++) {
		/* Reading local memory takes no permission. */
		if (attempt.flaw == NO_PERMISSION && !at_target && opcode != IBV_WR_RDMA_READ)
			continue;
		attempt.length = SHORT_MESSAGE;
		run_attempt(self, foreign_pd, &attempt);
		attempt.length = LONG_MESSAGE;
		run_attempt(self, foreign_pd, &attempt);
	}
	check_ok(ibv_dealloc_pd(foreign_pd));
}

SCENARIO(errors, remote_access)
{
	try_every_flaw(self, IBV_WR_RDMA_WRITE, true);
	try_every_flaw(self, IBV_WR_RDMA_READ, true);
}

SCENARIO(errors, local_access)
{
	for (size_t op = 0; op < ARRAY_SIZE(basic_opcodes); op++)
		try_every_flaw(self, basic_opcodes[op], false);
}

SCENARIO(errors, bad_read_behind_good)
{
	for (int round = 0; round < 10; round++) {
		struct lane lane = lane_open(self, LONG_MESSAGE, NULL);

		if (self->initiator) {
			lane_post(&lane, IBV_WR_RDMA_READ, LONG_MESSAGE);
			lane.remote.rkey ^= 1;
			lane_post(&lane, IBV_WR_RDMA_READ, LONG_MESSAGE);
			expect_send(lane.connection, IBV_WC_SUCCESS);
			expect_send(lane.connection, IBV_WC_REM_ACCESS_ERR);
		}
		lane_close(&lane);
	}
}

static void refuse_immediate(struct endpoint *self, bool has_receive)
{
	struct lane lane = lane_open(self, SHORT_MESSAGE, NULL);

	for (int i = 0; !self->initiator && has_receive && i < 2; i++)
		lane_offer(&lane, SHORT_MESSAGE);
	barrier(self);
	if (self->initiator) {
		lane.remote.rkey ^= 1;
		lane_run(&lane, IBV_WR_RDMA_WRITE_WITH_IMM, SHORT_MESSAGE, IBV_WC_REM_ACCESS_ERR);
	} else if (has_receive) {
		expect_receive(lane.connection, IBV_WC_LOC_ACCESS_ERR);
		expect_receive(lane.connection, IBV_WC_WR_FLUSH_ERR);
		check_silent(self->context->async_fd);
	} else {
		expect_async_event(self, IBV_EVENT_QP_ACCESS_ERR, lane.qp);
	}
	if (!self->initiator)
		blank_check(lane.buffer.bytes, SHORT_MESSAGE, "the destination");
	lane_close(&lane);
}

SCENARIO(errors, immediate_with_wrong_key)
{
	refuse_immediate(self, true);
	refuse_immediate(self, false);
}

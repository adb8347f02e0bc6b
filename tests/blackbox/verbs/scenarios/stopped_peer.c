// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * On one host a peer copies to and from our memory itself. Stopped at any moment, as by a debugger,
 * it must neither hold up a deregistration nor finish its copy once it goes on.
 */
#include <signal.h>
#include <unistd.h>

#include "../scenario.h"

#define ROUNDS 12

static pid_t peer_process(struct endpoint *self)
{
	pid_t ours = getpid(), theirs;

	exchange(self, &ours, &theirs, sizeof(ours));
	return theirs;
}

static void repeat_until_refused(struct connection *connection, enum ibv_wr_opcode opcode,
				 const struct buffer *buffer, struct remote remote, uint64_t seed)
{
	time_t deadline = new_deadline();
	struct ibv_wc wc;

	do {
		post(connection, opcode, buffer_sge(buffer, 0, buffer->length), remote);
		while (!poll_completion(connection, &connection->sends, &wc))
			check_deadline(deadline, "a completion");
		if (wc.status == IBV_WC_SUCCESS && opcode == IBV_WR_RDMA_READ)
			pattern_check(buffer->bytes, buffer->length, seed, 0);
	} while (wc.status == IBV_WC_SUCCESS);
}

static void run_round(struct endpoint *self, enum ibv_wr_opcode opcode, size_t length, int round)
{
	struct connection *connection =
		connection_open(self, &(struct connection_options){ .few_retries = true });
	struct buffer buffer = buffer_create(self, length);
	struct remote remote = buffer_exchange(self, &buffer);
	uint64_t seed = new_seed(self), later_seed = new_seed(self);
	pid_t peer = peer_process(self);

	pattern_fill(buffer.bytes, length, seed, 0);
	barrier(self);
	if (self->initiator) {
		repeat_until_refused(connection, opcode, &buffer, remote, seed);
	} else {
		usleep(3000 + 137 * round);
		check_ok(kill(peer, SIGSTOP));
		check_ok(ibv_dereg_mr(buffer.mr));
		buffer.mr = NULL;
		pattern_fill(buffer.bytes, length, later_seed, 0);
		check_ok(kill(peer, SIGCONT));
	}
	barrier(self);
	if (!self->initiator)
		pattern_check(buffer.bytes, length, later_seed, 0);
	connection_close(connection);
	buffer_destroy(&buffer);
}

SCENARIO(driven, stopped_peer)
{
	for (int round = 0; round < ROUNDS; round++) {
		run_round(self, IBV_WR_RDMA_WRITE, 8, round);
		run_round(self, IBV_WR_RDMA_WRITE, 4 << 20, round);
		run_round(self, IBV_WR_RDMA_READ, 4 << 20, round);
	}
}

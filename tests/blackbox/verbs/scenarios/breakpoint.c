// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A process at a breakpoint is waited for as long as it lives, and no longer. */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "../lib/child.h"
#include "../scenario.h"

#define NUM_LANES (2 * ARRAY_SIZE(basic_opcodes))

/* Twice as long as all of a QP's timeouts together. */
#define STOP_MICROSECONDS 1100000

static enum ibv_wr_opcode opcode_of(size_t lane)
{
	return basic_opcodes[lane / 2];
}

static size_t length_of(size_t lane)
{
	return lane % 2 ? LONG_MESSAGE : SHORT_MESSAGE;
}

static bool is_stopped(pid_t pid)
{
	char path[32], line[128];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	file = fopen(path, "re");
	check(file && fgets(line, sizeof(line), file));
	fclose(file);
	return strstr(line, ") T ");
}

static void await_stop(pid_t peer)
{
	time_t deadline = new_deadline();

	while (!is_stopped(peer)) {
		check_deadline(deadline, "the peer to stop");
		sched_yield();
	}
}

static void stop(pid_t peer)
{
	check_ok(kill(peer, SIGSTOP));
	await_stop(peer);
}

static void post_to_stopped(struct lane *lanes, pid_t peer)
{
	stop(peer);
	for (size_t i = 0; i < NUM_LANES; i++)
		lane_post(&lanes[i], opcode_of(i), length_of(i));
	usleep(STOP_MICROSECONDS);
}

/* The module does a stopped process's work, and a WRITE on one host may need no help. */
static void expect_end(struct connection *connection)
{
	struct ibv_wc wc = await_completion(connection->sends.cq);

	if (wc.status != IBV_WC_SUCCESS)
		check_status(&wc, IBV_WC_RETRY_EXC_ERR);
}

static void stop_then_kill(struct endpoint *self, struct lane *lanes, pid_t peer)
{
	post_to_stopped(lanes, peer);
	check_ok(kill(peer, SIGCONT));
	for (size_t i = 0; i < NUM_LANES; i++) {
		expect_send(lanes[i].connection, IBV_WC_SUCCESS);
		pattern_check(lanes[i].buffer.bytes, length_of(i), lanes[i].seed, 0);
	}
	barrier(self);
	barrier(self);

	post_to_stopped(lanes, peer);
	check_ok(kill(peer, SIGKILL));
	for (size_t i = 0; i < NUM_LANES; i++) {
		/* No receive is left for a SEND. */
		if (opcode_of(i) == IBV_WR_SEND)
			expect_send(lanes[i].connection, IBV_WC_RETRY_EXC_ERR);
		else
			expect_end(lanes[i].connection);
		connection_close(lanes[i].connection);
		buffer_destroy(&lanes[i].buffer);
	}
}

static void prepare_lane(struct endpoint *self, struct lane *lane, size_t i)
{
	*lane = lane_open(self, length_of(i), NULL);
	if (opcode_of(i) == IBV_WR_SEND && !self->initiator)
		lane_offer(lane, length_of(i));
	if (opcode_of(i) == IBV_WR_RDMA_READ && self->initiator)
		memset(lane->buffer.bytes, BLANK, length_of(i));
	else if (opcode_of(i) == IBV_WR_RDMA_READ)
		pattern_fill(lane->buffer.bytes, length_of(i), lane->seed, 0);
}

/* The target does not return. */
SCENARIO(driven, breakpoint)
{
	pid_t ours = getpid(), theirs;
	struct lane lanes[NUM_LANES];

	for (size_t i = 0; i < NUM_LANES; i++)
		prepare_lane(self, &lanes[i], i);
	exchange(self, &ours, &theirs, sizeof(ours));
	if (self->initiator) {
		stop_then_kill(self, lanes, theirs);
		return;
	}
	barrier(self);
	for (size_t i = 0; i < NUM_LANES; i++) {
		if (opcode_of(i) == IBV_WR_SEND)
			lane_expect(&lanes[i], length_of(i));
		pattern_check(lanes[i].buffer.bytes, length_of(i), lanes[i].seed, 0);
	}
	barrier(self);
	pause();
}

static void connect_and_stop(struct connection *connection, pid_t peer)
{
	pid_t own = getpid(), child;

	stop(peer);
	connection_start(connection, NULL);
	post_receive_list(connection, NULL, 0);
	child = fork();
	check(child >= 0);
	if (!child) {
		stop(own);
		_exit(kill(peer, SIGCONT) != 0);
	}
	check_equal(child_wait(child), 0);
}

/* The target connects while the initiator is stopped, and then they change places. */
SCENARIO(driven, breakpoint_while_connecting)
{
	struct connection *connection = connection_create(self, NULL);
	struct qp_address address = { endpoint_gid(self), connection->qp->qp_num };
	pid_t peer = getpid();

	exchange(self, &address, &connection->peer, sizeof(address));
	exchange(self, &peer, &peer, sizeof(peer));
	if (self->initiator) {
		await_stop(peer);
		connection_start(connection, NULL);
		post_request(connection, &(struct ibv_send_wr){ .opcode = IBV_WR_SEND });
		usleep(STOP_MICROSECONDS);
		check_ok(kill(peer, SIGCONT));
		expect_send(connection, IBV_WC_SUCCESS);
	} else {
		connect_and_stop(connection, peer);
		expect_receive(connection, IBV_WC_SUCCESS);
	}
	barrier(self);
	connection_close(connection);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * One short WRITE at a time to a target that is asleep. On one host the initiator soon makes them
 * itself, and must stop the moment that the target withdraws its leave.
 */
#include <stdio.h>
#include <unistd.h>

#include "../scenario.h"

#define ROUNDS 8

enum change {
	DEREGISTER,
	REREGISTER_READ_ONLY,
	QP_LOSES_RIGHT,
	QP_FAILS,
	QP_RESETS,
	AIM_PAST_END,
	NUM_CHANGES,
};

static const enum ibv_wc_status consequences[NUM_CHANGES] = {
	[DEREGISTER] = IBV_WC_REM_ACCESS_ERR,	   [REREGISTER_READ_ONLY] = IBV_WC_REM_ACCESS_ERR,
	[QP_LOSES_RIGHT] = IBV_WC_REM_INV_REQ_ERR, [QP_FAILS] = IBV_WC_RETRY_EXC_ERR,
	[QP_RESETS] = IBV_WC_RETRY_EXC_ERR,	   [AIM_PAST_END] = IBV_WC_REM_ACCESS_ERR,
};

static void make_change(struct connection *connection, struct buffer *buffer, enum change change)
{
	struct ibv_qp_attr no_rights = {};

	if (change == DEREGISTER) {
		check_ok(ibv_dereg_mr(buffer->mr));
		buffer->mr = NULL;
	} else if (change == REREGISTER_READ_ONLY) {
		check_ok(ibv_rereg_mr(buffer->mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
				      IBV_ACCESS_REMOTE_READ));
	} else if (change == QP_LOSES_RIGHT) {
		check_ok(ibv_modify_qp(connection->qp, &no_rights, IBV_QP_ACCESS_FLAGS));
	} else if (change != AIM_PAST_END) {
		connection_move(connection, change == QP_FAILS ? IBV_QPS_ERR : IBV_QPS_RESET);
	}
}

static void write_once(struct connection *connection, struct buffer *buffer, struct remote remote,
		       uint64_t seed, enum ibv_wc_status status)
{
	barrier(connection->endpoint);
	if (connection->endpoint->initiator) {
		pattern_fill(buffer->bytes, buffer->length, seed, 0);
		usleep(2000); /* for the target's device to fall asleep */
		post(connection, IBV_WR_RDMA_WRITE, buffer_sge(buffer, 0, buffer->length), remote);
		expect_send(connection, status);
	}
	barrier(connection->endpoint);
}

static void write_until(struct endpoint *self, enum change change, size_t length)
{
	struct connection *connection =
		connection_open(self, &(struct connection_options){ .few_retries = true });
	struct buffer buffer = buffer_create(self, length);
	struct remote remote = buffer_exchange(self, &buffer);
	uint64_t seed = 0;

	printf("change %d, %zu bytes\n", change, length);
	for (int round = 0; round < ROUNDS; round++) {
		seed = new_seed(self);
		write_once(connection, &buffer, remote, seed, IBV_WC_SUCCESS);
		pattern_check(buffer.bytes, length, seed, 0);
	}
	if (!self->initiator)
		make_change(connection, &buffer, change);
	remote.address += change == AIM_PAST_END;
	write_once(connection, &buffer, remote, new_seed(self), consequences[change]);
	if (!self->initiator)
		pattern_check(buffer.bytes, length, seed, 0);
	connection_close(connection);
	buffer_destroy(&buffer);
}

SCENARIO(errors, lone_writes)
{
	for (enum change change = 0; change < NUM_CHANGES; change++)
		write_until(self, change, change % 2 ? 8 : 5000);
}

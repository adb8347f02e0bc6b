// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A message that its receiver has seen completes with success, whatever either end does next. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "../lib/child.h"
#include "../scenario.h"

/* Prompt answers teach the target to hold its ACKs back. It is left with a receive posted. */
static struct lane converse(struct endpoint *self, size_t length)
{
	struct lane lane = lane_open(self, length, NULL);

	lane_offer(&lane, length);
	barrier(self);
	for (int round = 0; round < 300; round++) {
		if (self->initiator)
			lane_run(&lane, IBV_WR_SEND, SHORT_MESSAGE, IBV_WC_SUCCESS);
		lane_expect(&lane, SHORT_MESSAGE);
		if (!self->initiator || round < 299)
			lane_offer(&lane, length);
		if (!self->initiator) {
			check_empty(lane.connection->sends.cq);
			lane_run(&lane, IBV_WR_SEND, SHORT_MESSAGE, IBV_WC_SUCCESS);
		}
	}
	return lane;
}

/* The target returns with its last ACK owed. */
static void deliver_last(struct endpoint *self, size_t length)
{
	struct lane lane = converse(self, length);

	if (self->initiator) {
		lane_run(&lane, IBV_WR_SEND, length, IBV_WC_SUCCESS);
		exit(0);
	}
	lane_expect(&lane, length);
}

SCENARIO(exits, after_prompt_answers)
{
	deliver_last(self, SHORT_MESSAGE);
	exit(0);
}

SCENARIO(exits, without_exit_handlers)
{
	deliver_last(self, SHORT_MESSAGE);
	_exit(0);
}

SCENARIO(exits, after_a_long_message)
{
	deliver_last(self, LONG_MESSAGE);
	_exit(0);
}

SCENARIO(exits, by_exec)
{
	deliver_last(self, SHORT_MESSAGE);
	check(execlp("true", "true", NULL) != -1);
}

static void receive_and_die(struct endpoint *self)
{
	endpoint_open_device(self);
	deliver_last(self, SHORT_MESSAGE);
	raise(SIGKILL);
}

SCENARIO(exits, by_a_signal)
{
	if (self->initiator)
		deliver_last(self, SHORT_MESSAGE);
	check_equal(child_wait(child_start(self, receive_and_die)), -SIGKILL);
	exit(0);
}

/* The initiator makes no call between its post and the end of its QP. */
SCENARIO(lossless, acknowledged_before_disconnect)
{
	for (int round = 0; round < 5; round++) {
		struct lane lane = converse(self, SHORT_MESSAGE);

		if (self->initiator) {
			lane_post(&lane, IBV_WR_SEND, SHORT_MESSAGE);
		} else {
			lane_expect(&lane, SHORT_MESSAGE);
			connection_move(lane.connection, IBV_QPS_ERR);
		}
		barrier(self);
		if (self->initiator) {
			connection_move(lane.connection, IBV_QPS_ERR);
			expect_send(lane.connection, IBV_WC_SUCCESS);
		}
		lane_close(&lane);
	}
}

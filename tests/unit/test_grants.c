// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The pool of grants, under streams that come, send and go at random. */
#include "libstp/engine/scheduled/grants.h"
#include "tests/sim/lib/world.h"

#define NUM_STREAMS 24

struct receiver {
	struct stp_grant_pool pool;
	struct stp_grant streams[NUM_STREAMS];
	u32 budget;
};

static void open_receiver(struct receiver *receiver)
{
	receiver->budget = SIM_PICK(8 * KIB, 68 * KIB, MIB, 64 * MIB);
	stp_grant_pool_init(&receiver->pool, receiver->budget);
	for (u32 i = 0; i < NUM_STREAMS; i++)
		stp_grant_open(&receiver->pool, &receiver->streams[i], i % 2);
}

static void settle(struct receiver *receiver, struct stp_grant *stream)
{
	u64 limit = stream->limit, promised = 0;

	stp_grant_update(&receiver->pool, stream);
	while (stp_grant_serve(&receiver->pool))
		;
	assert_true(stream->limit >= limit);
	for (u32 i = 0; i < NUM_STREAMS; i++)
		promised += receiver->streams[i].limit - receiver->streams[i].received;
	assert_true(promised <= receiver->budget);
}

static u64 allowance(const struct stp_grant *stream)
{
	return stp_min(stream->limit, stream->wanted) - stream->received;
}

static void act(struct receiver *receiver, struct stp_grant *stream)
{
	if (sim_chance(2 * PERCENT)) {
		stp_grant_close(&receiver->pool, stream);
		stp_grant_open(&receiver->pool, stream, sim_below(2));
	} else if (sim_chance(20 * PERCENT)) {
		stream->wanted += sim_below(receiver->budget);
	} else {
		stream->received += sim_below(allowance(stream) + 1);
		if (sim_below(2))
			stream->finished = stream->received;
	}
	settle(receiver, stream);
}

/* Every sender but the first `silent` uses all that it is allowed, until none is allowed more. */
static void drain(struct receiver *receiver, u32 silent)
{
	for (u64 moved = 1; moved;) {
		moved = 0;
		for (u32 i = silent; i < NUM_STREAMS; i++) {
			struct stp_grant *stream = &receiver->streams[i];

			moved += allowance(stream);
			stream->received += allowance(stream);
			settle(receiver, stream);
		}
	}
	for (u32 i = silent; i < NUM_STREAMS; i++)
		assert_int_equal(receiver->streams[i].received, receiver->streams[i].wanted);
}

static void churn(struct receiver *receiver)
{
	open_receiver(receiver);
	for (u32 step = 0; step < 2000; step++)
		act(receiver, &receiver->streams[sim_below(NUM_STREAMS)]);
}

SIM_TEST(promises_stay_within_the_budget_and_nobody_starves, 100)
{
	struct receiver receiver;

	churn(&receiver);
	drain(&receiver, 0);
	assert_int_equal(receiver.pool.active, 0);
	assert_int_equal(receiver.pool.free, receiver.pool.capacity);
	for (u32 i = 0; i < NUM_STREAMS; i++)
		stp_grant_close(&receiver.pool, &receiver.streams[i]);
	assert_int_equal(receiver.pool.free + receiver.pool.free_credit, receiver.budget);
}

SIM_TEST(what_silent_senders_forfeit_serves_the_rest, 100)
{
	const u32 silent = NUM_STREAMS / 2;
	struct receiver receiver;

	churn(&receiver);
	for (u32 i = 0; i < silent; i++) {
		stp_grant_forfeit(&receiver.pool, &receiver.streams[i]);
		receiver.streams[i].limit = receiver.streams[i].received;
	}
	settle(&receiver, &receiver.streams[silent]);
	drain(&receiver, silent);
	assert_int_equal(receiver.pool.free, receiver.pool.capacity);
}

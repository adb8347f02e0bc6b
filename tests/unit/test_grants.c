// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The pool of credit, under peers that come, send and go at random. */
#include "libstp/engine/peer/credit.h"
#include "tests/sim/lib/world.h"

#define NUM_PEERS 24

struct receiver {
	struct stp_credit_pool pool;
	struct stp_credit accounts[NUM_PEERS];
	u64 wanted[NUM_PEERS];
	u64 now;
};

static void serve(struct receiver *receiver)
{
	u64 lent = 0;
	u32 requesting = 0;

	while (stp_credit_serve(&receiver->pool))
		;
	for (u32 i = 0; i < NUM_PEERS; i++) {
		lent += receiver->accounts[i].lent;
		requesting += receiver->accounts[i].is_requesting;
	}
	assert_int_equal(receiver->pool.lent, lent);
	assert_int_equal(receiver->pool.requesting, requesting);
	assert_true(lent <= receiver->pool.budget);
}

static u64 allowance(const struct receiver *receiver, u32 peer)
{
	const struct stp_credit *account = &receiver->accounts[peer];

	return stp_min(stp_credit_limit(&receiver->pool, account), receiver->wanted[peer]) -
	       account->received;
}

static void take(struct receiver *receiver, u32 peer, u64 bytes)
{
	struct stp_credit *account = &receiver->accounts[peer];
	u64 received = account->received + bytes;

	receiver->now += sim_below(STP_MSEC);
	stp_credit_update(&receiver->pool, account, received, received < receiver->wanted[peer],
			  receiver->now);
	serve(receiver);
}

static void act(struct receiver *receiver, u32 peer)
{
	if (sim_chance(2 * PERCENT)) {
		stp_credit_release(&receiver->pool, &receiver->accounts[peer]);
		stp_credit_init(&receiver->accounts[peer]);
		receiver->wanted[peer] = 0;
	} else if (sim_chance(20 * PERCENT)) {
		receiver->wanted[peer] += sim_below(receiver->pool.budget);
	}
	take(receiver, peer, sim_below(allowance(receiver, peer) + 1));
}

static void churn(struct receiver *receiver)
{
	stp_credit_pool_init(&receiver->pool, SIM_PICK(8 * KIB, 68 * KIB, MIB, 64 * MIB));
	for (u32 i = 0; i < NUM_PEERS; i++)
		stp_credit_init(&receiver->accounts[i]);
	for (u32 step = 0; step < 2000; step++)
		act(receiver, sim_below(NUM_PEERS));
}

/* Every sender but the first `silent` uses all that it is allowed, until none is allowed more. */
static void drain(struct receiver *receiver, u32 silent)
{
	for (u64 moved = 1; moved;) {
		moved = 0;
		for (u32 i = silent; i < NUM_PEERS; i++) {
			moved += allowance(receiver, i);
			take(receiver, i, allowance(receiver, i));
		}
	}
	for (u32 i = silent; i < NUM_PEERS; i++)
		assert_int_equal(receiver->accounts[i].received, receiver->wanted[i]);
	assert_int_equal(receiver->pool.lent + receiver->pool.requesting, 0);
}

SIM_TEST(grants_stay_within_the_budget_and_nobody_starves, 100)
{
	struct receiver receiver = {};

	churn(&receiver);
	drain(&receiver, 0);
}

SIM_TEST(what_silent_senders_forfeit_serves_the_rest, 100)
{
	const u32 silent = NUM_PEERS / 2;
	struct receiver receiver = {};

	churn(&receiver);
	for (u32 i = 0; i < silent; i++)
		stp_credit_release(&receiver.pool, &receiver.accounts[i]);
	serve(&receiver);
	drain(&receiver, silent);
}

SIM_TEST(peers_that_come_one_by_one_are_not_promised_more_than_the_budget, 3)
{
	static const u32 budgets[] = { 70 * 1024, 140 * 1024, 2800 * 1024 };
	struct stp_credit_pool pool;
	u64 promised = 0;

	stp_credit_pool_init(&pool, budgets[sim_variant(3)]);
	for (u32 peers = 1; peers <= pool.budget / 8192; peers++)
		promised += stp_credit_after_pause(&pool, peers);
	assert_in_range(promised, pool.budget / 4, pool.budget);
}

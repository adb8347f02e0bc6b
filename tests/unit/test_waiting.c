// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The waiting policy among the program, the thread, a local sender and the network. Every order of
 * their moves is tried, to a depth. After each, the program does nothing more, and whatever has
 * come must be taken: at once, unless the program holds a tenure.
 */
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libstp/user/base/waiting.h"
#include "libstp/user/shm/process.h"
#include "unit.h"

#define MOST_WORLDS 400000
#define LEAST_DEPTH 9

enum sleeper {
	AWAY, /* the program, when it is in no wait */
	AWAKE,
	ASLEEP,
	WOKEN, /* and yet to take the lock */
};

struct world {
	struct stp_waiting waiting;
	u64 now, alarm, deadline;
	u32 wakeup, sleep_count, kicked_sleep;
	u8 thread, waiter;
	bool thread_heard_alarm, waiter_heard_doorbell;
	bool doorbell, in_socket, in_ring;
	bool is_in_store_buffer; /* a packet whose sender made no fence */
	bool owes_kick;
	bool sends_after_check;
	u8 depth, move;
	u32 parent;
};

static struct stp_context_page page;
static struct world world, *worlds;
static u32 explored;

void stp_doorbell_ring(int doorbell)
{
	(void)doorbell;
	world.doorbell = true;
}

static void kick(void)
{
	struct stp_process process = { .page = &page, .kicked_sleep = world.kicked_sleep };

	stp_process_kick(&process);
	world.kicked_sleep = process.kicked_sleep;
}

bool stp_waiting_has_pending(struct stp_waiting *waiting)
{
	bool has_pending = world.in_ring;

	(void)waiting;
	if (world.sends_after_check) {
		world.sends_after_check = false;
		world.in_ring = true;
		kick();
	}
	return has_pending;
}

void stp_waiting_set_alarm(struct stp_waiting *waiting, u64 time)
{
	(void)waiting;
	world.alarm = time;
}

static void step(void)
{
	world.in_ring = false;
	world.in_socket = false;
	if (world.deadline <= world.now)
		world.deadline = STP_NEVER;
}

static bool settle(void)
{
	stp_waiting_settle(&world.waiting, world.now, world.deadline);
	return true;
}

static bool sender_publishes(void)
{
	if (world.owes_kick)
		return false;
	world.in_ring = true;
	world.owes_kick = true;
	return true;
}

static bool sender_kicks(void)
{
	if (!world.owes_kick)
		return false;
	world.owes_kick = false;
	kick();
	return true;
}

static bool sender_skips_fence(void)
{
	world.is_in_store_buffer = true;
	return page.wakeup == STP_WAKEUP_POLLED;
}

static bool sender_races_next_sleep(void)
{
	world.sends_after_check = true;
	return true;
}

static bool datagram_comes(void)
{
	world.in_socket = true;
	return true;
}

static bool thread_is_roused(void)
{
	bool watches = world.waiting.thread_watches;

	if (world.thread != ASLEEP ||
	    !(world.alarm <= world.now || (watches && (world.doorbell || world.in_socket))))
		return false;
	world.thread = WOKEN;
	world.thread_heard_alarm = world.alarm <= world.now;
	world.doorbell &= !watches;
	return true;
}

static bool thread_works(void)
{
	if (world.thread != WOKEN)
		return false;
	world.thread = AWAKE;
	if (stp_waiting_thread_wakes(&world.waiting, world.now, world.thread_heard_alarm)) {
		stp_waiting_end_tenure(&world.waiting, world.now, false);
		settle();
	}
	step();
	return true;
}

static bool thread_rests(void)
{
	if (world.thread != AWAKE)
		return false;
	if (stp_waiting_thread_sleeps(&world.waiting, world.now, world.deadline))
		world.thread = ASLEEP;
	else
		step();
	return true;
}

static bool program_polls(void)
{
	if (world.waiting.waiter)
		stp_waiting_end_tenure(&world.waiting, world.now, false);
	step();
	world.waiting.polls.count = world.waiting.polls.needed;
	stp_waiting_note_polled(&world.waiting, world.now);
	stp_waiting_renew(&world.waiting, world.now);
	return settle();
}

static bool program_posts(void)
{
	world.deadline = stp_min(world.deadline, world.now + STP_TICK);
	return settle();
}

static bool program_arms(void)
{
	if (world.waiting.runner != STP_RUN_BY_POLLS)
		return false;
	stp_waiting_end_tenure(&world.waiting, world.now, false);
	return settle();
}

static bool wait_begins(void)
{
	if (world.waiter != AWAY ||
	    !stp_waiting_begin(&world.waiting, &world, world.now, world.waiting.waits.needed, 0))
		return false;
	world.waiter = AWAKE;
	return settle();
}

static bool waiter_is_roused(void)
{
	if (world.waiter != ASLEEP || !(world.doorbell || world.in_socket))
		return false;
	world.waiter = WOKEN;
	world.waiter_heard_doorbell = world.doorbell;
	return true;
}

static bool waiter_takes_turn(void)
{
	if (world.waiter != AWAKE && world.waiter != WOKEN)
		return false;
	if (!world.waiting.waiter) {
		world.waiter = AWAY;
		return settle();
	}
	if (world.waiter == AWAKE) {
		step();
		stp_waiting_renew(&world.waiting, world.now);
		world.waiter = stp_waiting_waiter_sleeps(&world.waiting, world.now, world.deadline)
				       ? ASLEEP
				       : AWAKE;
		return world.waiter == ASLEEP || settle();
	}
	stp_waiting_waiter_wakes(&world.waiting, world.now);
	world.doorbell &= !world.waiter_heard_doorbell;
	world.waiter = AWAKE;
	step();
	return settle();
}

/* By an event, a signal or a cancellation. */
static bool wait_ends(void)
{
	if (world.waiter == AWAY)
		return false;
	world.waiter = AWAY;
	if (world.waiting.waiter)
		stp_waiting_end(&world.waiting, world.now);
	return settle();
}

static bool tick_passes(void)
{
	world.in_ring |= world.is_in_store_buffer;
	world.is_in_store_buffer = false;
	world.now += STP_TICK;
	return true;
}

#define MOVE(name)          \
	{                   \
#name, name \
	}

/* Each returns false if it cannot be made now. */
static const struct {
	const char *name;
	bool (*make)(void);
} moves[] = {
	MOVE(sender_publishes),	  MOVE(sender_kicks),
	MOVE(sender_skips_fence), MOVE(sender_races_next_sleep),
	MOVE(datagram_comes),	  MOVE(thread_is_roused),
	MOVE(thread_works),	  MOVE(thread_rests),
	MOVE(program_polls),	  MOVE(program_posts),
	MOVE(program_arms),	  MOVE(wait_begins),
	MOVE(waiter_is_roused),	  MOVE(waiter_takes_turn),
	MOVE(wait_ends),	  MOVE(tick_passes),
};

static void load(u32 index)
{
	memcpy(&world, &worlds[index], sizeof(world));
	page.wakeup = world.wakeup;
	page.sleep_count = world.sleep_count;
}

static void expect(bool holds, const char *what)
{
	if (holds)
		return;
	for (u32 i = explored; i; i = worlds[i].parent)
		print_error("after %s\n", moves[worlds[i].move].name);
	fail_msg("%s", what);
}

static void let_all_sleep(void)
{
	for (u32 turns = 0; sender_kicks() || thread_is_roused() || thread_works() ||
			    thread_rests() || waiter_is_roused() || waiter_takes_turn();
	     turns++)
		expect(turns < 100, "somebody never sleeps");
}

static void expect_nothing_lost(void)
{
	for (u32 ticks = 0; ticks <= 3; ticks++) {
		bool is_watched;

		let_all_sleep();
		is_watched =
			!stp_waiting_has_tenure(&world.waiting) || world.waiting.waiter_is_asleep;
		expect(is_watched || ticks < 2, "a tenure outlives its holder's last turn");
		expect(!is_watched || !(world.in_ring || world.in_socket), "a wake-up is lost");
		expect(!is_watched || world.deadline > world.now, "a deadline is missed");
		tick_passes();
	}
	let_all_sleep();
	expect(world.alarm == STP_NEVER, "an idle context wakes");
}

static int compare(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct world, depth));
}

static void keep(void *known)
{
	(void)known;
}

TEST(no_order_of_moves_loses_a_wake_up)
{
	void *known = NULL;
	u32 count = 1;

	worlds = calloc(MOST_WORLDS + STP_ARRAY_SIZE(moves), sizeof(*worlds));
	assert_non_null(worlds);
	worlds[0] = (struct world){ .now = STP_SEC,
				    .alarm = STP_NEVER,
				    .deadline = STP_NEVER,
				    .wakeup = STP_WAKEUP_AWAKE,
				    .thread = AWAKE };
	stp_waiting_init(&worlds[0].waiting, &page);
	for (explored = 0; explored < count; explored++) {
		for (u32 move = 0; move < STP_ARRAY_SIZE(moves) && count < MOST_WORLDS; move++) {
			load(explored);
			if (!moves[move].make())
				continue;
			/* These only decide when a tenure is earned, which is the moves' own
			 * choice.
			 */
			world.waiting.served = 0;
			world.waiting.polls.count = 0;
			world.waiting.waits.count = 0;
			world.wakeup = page.wakeup;
			world.sleep_count = page.sleep_count;
			world.depth++;
			world.move = move;
			world.parent = explored;
			memcpy(&worlds[count], &world, sizeof(world));
			count += *(struct world **)tsearch(&worlds[count], &known, compare) ==
				 &worlds[count];
		}
		load(explored);
		expect_nothing_lost();
	}
	assert_in_range(worlds[count - 1].depth, LEAST_DEPTH, UINT8_MAX);
	tdestroy(known, keep);
	free(worlds);
}

TEST(a_spin_that_does_not_pay_becomes_rare_and_one_that_does_comes_back)
{
	struct stp_spin spin = {};
	u32 spins = 0, sleeps = 0;

	for (u32 i = 0; i < 10000; i++) {
		if (!stp_spin_begin(&spin, STP_SEC, 1))
			continue;
		spins++;
		stp_spin_end(&spin, false);
	}
	assert_in_range(spins, 1, 50);
	while (!stp_spin_begin(&spin, STP_SEC, 1))
		assert_in_range(++sleeps, 1, 256);
	stp_spin_end(&spin, true);
	assert_int_equal(stp_spin_begin(&spin, STP_SEC, 1), STP_SEC + STP_SPIN_TIME);
}

static u32 waits_to_earn_tenure(struct stp_waiting *waiting, u64 away)
{
	u32 waits = 1;

	while (waits < 10000 && !stp_waiting_begin(waiting, &world, STP_SEC, 1, away))
		waits++;
	return waits;
}

TEST(a_tenure_is_for_the_prompt_and_gets_dearer_until_it_pays)
{
	struct stp_waiting waiting;
	u32 first;

	stp_waiting_init(&waiting, &page);
	assert_int_equal(waits_to_earn_tenure(&waiting, STP_TICK), 10000);
	first = waits_to_earn_tenure(&waiting, 0);
	stp_waiting_end_tenure(&waiting, STP_SEC, true);
	assert_int_equal(waits_to_earn_tenure(&waiting, 0), 2 * first);
	for (u32 i = 0; i < 1000; i++)
		stp_waiting_note_polled(&waiting, STP_SEC);
	stp_waiting_end_tenure(&waiting, STP_SEC, true);
	assert_int_equal(waits_to_earn_tenure(&waiting, 0), first);
}

static u32 polls_to_earn_tenure(struct stp_waiting *waiting, u64 now)
{
	u32 polls = 0;

	for (; !stp_waiting_has_tenure(waiting); polls++)
		stp_waiting_note_polled(waiting, now);
	return polls;
}

static bool lapses_by(struct stp_waiting *waiting, u64 now)
{
	if (!stp_waiting_thread_wakes(waiting, now, true))
		return false;
	stp_waiting_lapse(waiting, now, true);
	return true;
}

TEST(a_poller_that_waited_for_a_processor_keeps_its_tenure)
{
	struct stp_waiting waiting;
	u64 now = STP_SEC;
	u32 first;

	stp_waiting_init(&waiting, &page);
	first = polls_to_earn_tenure(&waiting, now);
	assert_true(lapses_by(&waiting, now + 2 * STP_TICK));
	now += 5 * STP_TICK;
	stp_waiting_poller_returns(&waiting, now, true);
	assert_true(stp_waiting_has_tenure(&waiting));
	assert_false(lapses_by(&waiting, now + 5 * STP_TICK));

	now += STP_SEC;
	assert_true(lapses_by(&waiting, now));
	stp_waiting_poller_returns(&waiting, now, true);
	assert_true(lapses_by(&waiting, now + 2 * STP_TICK + STP_MOST_ALLOWANCE));

	/* This time it was busy with something else. */
	now += STP_SEC;
	stp_waiting_poller_returns(&waiting, now, false);
	assert_int_equal(polls_to_earn_tenure(&waiting, now), 2 * first);
	assert_true(lapses_by(&waiting, now + 2 * STP_TICK));
}

TEST(the_allowance_fades_once_processors_are_free)
{
	struct stp_waiting waiting;
	u64 now = STP_SEC;

	stp_waiting_init(&waiting, &page);
	polls_to_earn_tenure(&waiting, now);
	now += STP_SEC;
	assert_true(lapses_by(&waiting, now));
	stp_waiting_poller_returns(&waiting, now, true);
	for (u64 end = now + STP_SEC / 4; now < end; now += STP_TICK)
		stp_waiting_renew(&waiting, now);
	assert_true(lapses_by(&waiting, now + 2 * STP_TICK));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_order_of_moves_loses_a_wake_up),
		cmocka_unit_test(
			a_spin_that_does_not_pay_becomes_rare_and_one_that_does_comes_back),
		cmocka_unit_test(a_tenure_is_for_the_prompt_and_gets_dearer_until_it_pays),
		cmocka_unit_test(a_poller_that_waited_for_a_processor_keeps_its_tenure),
		cmocka_unit_test(the_allowance_fades_once_processors_are_free),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

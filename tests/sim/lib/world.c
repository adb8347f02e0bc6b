// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "world.h"

#include <stdlib.h>
#include <string.h>

#include "host.h"
#include "network.h"

struct object {
	struct object *older;
	void (*destroy)(void *object);
	max_align_t body[];
};

static struct world {
	u64 now;
	u64 random_state;
	u64 variants;
	struct stp_timers events;
	struct object *newest;
} world;

void sim_begin(u64 seed)
{
	world = (struct world){ .now = STP_SEC, .random_state = seed, .variants = seed - 1 };
	world.random_state = sim_random();
	sim_host = (struct sim_host){ 0 };
	sim_network_begin();
}

void sim_abandon(void)
{
	while (world.newest) {
		struct object *object = world.newest;

		world.newest = object->older;
		free(object);
	}
	stp_timers_free(&world.events);
	world.events = (struct stp_timers){ 0 };
	sim_network_end();
}

void sim_end(void)
{
	sim_watch(NULL, NULL);
	for (struct object *object = world.newest; object; object = object->older)
		if (object->destroy)
			object->destroy(object->body);
	sim_abandon();
	assert_int_equal(sim_host.allocations, 0);
}

void *sim_object(size_t size, void (*destroy)(void *object))
{
	struct object *object = sim_calloc(sizeof(*object) + size);

	object->older = world.newest;
	object->destroy = destroy;
	world.newest = object;
	return object->body;
}

u32 sim_variant(u32 choices)
{
	u32 digit = world.variants % choices;

	world.variants /= choices;
	return digit;
}

/* SplitMix64. */
u64 sim_random(void)
{
	u64 z = world.random_state += 0x9e3779b97f4a7c15;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return z ^ z >> 31;
}

void sim_random_bytes(void *bytes, size_t length)
{
	u64 word = sim_random(), step = sim_random() | 1;
	u8 *next = bytes;

	for (; length >= sizeof(word); length -= sizeof(word), next += sizeof(word), word += step)
		memcpy(next, &word, sizeof(word));
	memcpy(next, &word, length);
}

void sim_schedule(struct sim_event *event, u64 when)
{
	struct sim_host before = sim_host;

	when = stp_max(when, world.now);
	if (when >= event->timer.deadline)
		return;
	sim_host.refusals = 0;
	if (stp_timers_reserve(&world.events, world.events.count + 1))
		abort();
	/* The heap is the simulator's own, though the engine's code allocates it. */
	before.allocations = sim_host.allocations;
	sim_host = before;
	stp_timer_advance(&world.events, &event->timer, when);
}

u64 sim_now(void)
{
	return world.now;
}

bool sim_is_idle(void)
{
	return !world.events.count;
}

bool sim_step(u64 deadline)
{
	struct sim_event *event;

	if (stp_timers_deadline(&world.events) > deadline) {
		world.now = stp_max(world.now, deadline);
		return false;
	}
	event = stp_container_of(world.events.heap[0], struct sim_event, timer);
	world.now = event->timer.deadline;
	stp_timer_cancel(&world.events, &event->timer);
	event->fire(event);
	return true;
}

void sim_run_for(u64 duration)
{
	u64 deadline = world.now + duration;

	while (sim_step(deadline))
		;
}

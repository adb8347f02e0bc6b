/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Virtual time and seeded chance. Each run of a test has a fresh world, which its seed decides. */
#ifndef TESTS_SIM_WORLD_H
#define TESTS_SIM_WORLD_H

#include "libstp/engine/base/timer.h"
#include "tests/unit/unit.h"

#define KIB	1024U
#define MIB	(1024 * KIB)
#define GBIT	1000000000ULL
#define PERCENT 10000U /* chances are in parts per million */

/* The body runs `runs` times, with seeds from 1 up. A leak of the engine's memory fails it. */
#define SIM_TEST(name, runs)                                        \
	static void name(void);                                     \
	__attribute__((constructor)) static void enrol_##name(void) \
	{                                                           \
		sim_enrol(#name, name, runs);                       \
	}                                                           \
	static void name(void)

void sim_enrol(const char *name, void (*body)(void), u32 runs);

void sim_begin(u64 seed);
void sim_end(void);

/* Frees after a failure, checking nothing. */
void sim_abandon(void);

/* Zeroed, and freed when the run ends: first by `destroy`, if any, the newest object first. */
void *sim_object(size_t size, void (*destroy)(void *object));

/* The next digit of the seed in base `choices`, so that consecutive seeds try every combination. */
u32 sim_variant(u32 choices);

u64 sim_random(void);
void sim_random_bytes(void *bytes, size_t length);

static inline u64 sim_below(u64 bound)
{
	return (__uint128_t)sim_random() * bound >> 64;
}

static inline bool sim_chance(u32 per_million)
{
	return per_million && sim_below(100ULL * PERCENT) < per_million;
}

#define SIM_PICK(...) \
	((const u64[]){ __VA_ARGS__ }[sim_below(sizeof((u64[]){ __VA_ARGS__ }) / sizeof(u64))])

struct sim_event {
	struct stp_timer timer;
	void (*fire)(struct sim_event *event);
};

static inline void sim_event_init(struct sim_event *event, void (*fire)(struct sim_event *))
{
	*event = (struct sim_event){ .timer.deadline = STP_NEVER, .fire = fire };
}

/* Does nothing if the event is already due by then. */
void sim_schedule(struct sim_event *event, u64 when);

u64 sim_now(void);

/* Fires the next event, if there is one by `deadline`. Otherwise time moves on to `deadline`. */
bool sim_step(u64 deadline);
void sim_run_for(u64 duration);
bool sim_is_idle(void);

#define SIM_TIMEOUT (60 * STP_SEC)

#define SIM_AWAIT(condition)                                                   \
	do {                                                                   \
		for (u64 give_up_at = sim_now() + SIM_TIMEOUT; !(condition);)  \
			if (!sim_step(give_up_at))                             \
				fail_msg("%s did not come about", #condition); \
	} while (0)

#endif

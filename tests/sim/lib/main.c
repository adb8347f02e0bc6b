// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Runs each enrolled test over its seeds. The one argument is a pattern for their names. */
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

#include "world.h"

#define MAX_TESTS 64

struct seeded_test {
	const char *name;
	void (*body)(void);
	u32 runs;
};

static struct seeded_test enrolled[MAX_TESTS];
static size_t num_enrolled;
static const struct seeded_test *running;
static const char *program;
static u64 seed;

void sim_enrol(const char *name, void (*body)(void), u32 runs)
{
	if (num_enrolled == MAX_TESTS)
		abort();
	enrolled[num_enrolled++] = (struct seeded_test){ name, body, runs };
}

/* Zero if it is not set. */
static u64 setting(const char *name)
{
	const char *text = getenv(name);
	char *end;
	u64 value;

	if (!text)
		return 0;
	value = strtoull(text, &end, 10);
	if (*end || !value)
		fail_msg("%s must be a positive number", name);
	return value;
}

static void run_seeds(void **state)
{
	const struct seeded_test *test = *state;
	u64 chosen = setting("STP_SIM_SEED"), scale = setting("STP_SIM_RUNS");
	u64 runs = chosen && !scale ? 1 : test->runs * stp_max(scale, 1);

	running = test;
	for (seed = stp_max(chosen, 1); runs--; seed++) {
		sim_begin(seed);
		test->body();
		sim_end();
	}
	running = NULL;
}

static void print_replay(void)
{
	if (running)
		fprintf(stderr, "replay: STP_SIM_SEED=%" PRIu64 " %s %s\n", seed, program,
			running->name);
}

static int clear_failure(void **state)
{
	(void)state;
	print_replay();
	if (running)
		sim_abandon();
	running = NULL;
	return 0;
}

int main(int argc, char **argv)
{
	struct CMUnitTest tests[MAX_TESTS];

	program = argv[0];
	/* Each run would otherwise fault in again what the last has freed. */
	mallopt(M_TRIM_THRESHOLD, 64 * MIB);
	mallopt(M_MMAP_THRESHOLD, 4 * MIB);
#ifdef __SANITIZE_ADDRESS__
	__sanitizer_set_death_callback(print_replay);
#endif
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	for (size_t i = 0; i < num_enrolled; i++)
		tests[i] = (struct CMUnitTest){ enrolled[i].name, run_seeds, NULL, clear_failure,
						&enrolled[i] };
	return _cmocka_run_group_tests(program, tests, num_enrolled, NULL, NULL) != 0;
}

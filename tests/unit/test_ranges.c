// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Sets of ranges, against one flag for each byte. */
#include <string.h>

#include "libstp/engine/base/ranges.h"
#include "tests/sim/lib/host.h"
#include "tests/sim/lib/world.h"

#define UNIVERSE 1000

struct flags {
	bool at[UNIVERSE + 1]; /* the last is never set */
};

static u32 count_runs(const struct flags *flags)
{
	u32 runs = 0;

	for (u32 i = 0; i < UNIVERSE; i++)
		runs += flags->at[i] && !flags->at[i + 1];
	return runs;
}

static void add(struct stp_ranges *set, struct flags *flags)
{
	struct stp_range range = { .start = sim_below(UNIVERSE) };
	struct flags after = *flags;
	u32 fresh = 0;

	range.end = stp_min(range.start + 1 + sim_below(sim_below(20) ? 3 : 50), UNIVERSE);
	for (u64 i = range.start; i < range.end; i++) {
		fresh += !after.at[i];
		after.at[i] = true;
	}
	assert_int_equal(stp_ranges_cover(set, range), !fresh);
	assert_int_equal(stp_ranges_prepare(set, range), count_runs(&after) <= set->limit);
	if (count_runs(&after) > set->limit)
		return;
	assert_int_equal(stp_ranges_add(set, range), fresh);
	*flags = after;
}

static void probe(const struct stp_ranges *set, const struct flags *flags)
{
	u64 offset = sim_below(UNIVERSE), change = offset, until;

	while (change <= UNIVERSE && flags->at[change] == flags->at[offset])
		change++;
	assert_int_equal(stp_ranges_probe(set, offset, &until), flags->at[offset]);
	assert_int_equal(until, change > UNIVERSE ? ~0ULL : change);
}

SIM_TEST(a_set_agrees_with_its_flags, 60)
{
	const u32 limits[] = { 1, 2, 3, 20, STP_MAX_RANGES };
	struct flags flags = { 0 };
	struct stp_ranges set;

	stp_ranges_init(&set, limits[sim_variant(STP_ARRAY_SIZE(limits))]);
	for (u32 i = 0; i < 500; i++) {
		if (sim_chance(PERCENT)) {
			u32 offset = sim_below(UNIVERSE);

			stp_ranges_remove_below(&set, offset);
			memset(flags.at, 0, offset);
		}
		add(&set, &flags);
		probe(&set, &flags);
		assert_int_equal(set.count, count_runs(&flags));
	}
	stp_ranges_free(&set);
}

SIM_TEST(with_no_memory_a_set_can_still_merge, 1)
{
	struct stp_ranges set;

	stp_ranges_init(&set, STP_MAX_RANGES);
	stp_ranges_add(&set, (struct stp_range){ 0, 1 });
	stp_ranges_add(&set, (struct stp_range){ 5, 6 });
	sim_host.refusals = 100 * PERCENT;
	assert_false(stp_ranges_prepare(&set, (struct stp_range){ 8, 9 }));
	assert_true(stp_ranges_prepare(&set, (struct stp_range){ 6, 9 }));
	stp_ranges_free(&set);
}

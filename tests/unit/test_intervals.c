// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "libstp/os/intervals.h"
#include "unit.h"

static u64 next_random(u64 *state, u64 limit)
{
	*state = *state * 6364136223846793005ULL + 1;
	return (*state >> 33) % limit;
}

static bool overlaps(const struct stp_interval *interval, u64 start, u64 end)
{
	return stp_max(interval->start, start) < stp_min(interval->end, end);
}

TEST(agrees_with_a_list)
{
	struct stp_interval intervals[100] = {}, *root = NULL;
	u64 random = 1;

	for (int step = 0; step < 100000; step++) {
		struct stp_interval *chosen =
			&intervals[next_random(&random, STP_ARRAY_SIZE(intervals))];
		u64 start = next_random(&random, 2000), end = start + next_random(&random, 60);
		u64 low = 0, high = UINT64_MAX;
		const struct stp_interval *found =
			stp_intervals_probe(root, start, end, &low, &high);
		bool exists = false;

		for (size_t i = 0; i < STP_ARRAY_SIZE(intervals); i++)
			exists |= overlaps(&intervals[i], start, end);
		assert_int_equal(found != NULL, exists);
		assert_true(!found || overlaps(found, start, end));
		assert_true(found || !stp_intervals_find(root, low, high));
		assert_true(found || start == end || (low <= start && high >= end));
		if (chosen->end) {
			stp_intervals_remove(&root, chosen);
			chosen->end = 0;
		} else {
			*chosen = (struct stp_interval){ .start = start, .end = end + 1 };
			stp_intervals_add(&root, chosen);
		}
	}
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree
static u64 height(const struct stp_interval *node)
{
	return node ? 1 + stp_max(height(node->child[0]), height(node->child[1])) : 0;
}

TEST(stays_shallow_when_filled_in_order)
{
	static struct stp_interval intervals[100000];

	for (u64 stride = 0; stride < 2; stride++) {
		struct stp_interval *root = NULL;

		for (size_t i = 0; i < STP_ARRAY_SIZE(intervals); i++) {
			intervals[i] =
				(struct stp_interval){ .start = i * stride, .end = i * stride + 1 };
			stp_intervals_add(&root, &intervals[i]);
		}
		assert_in_range(height(root), 17, 100);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_a_list),
		cmocka_unit_test(stays_shallow_when_filled_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

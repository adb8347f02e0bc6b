// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The key table, against a list of what has been registered. */
#include "tests/sim/lib/host.h"
#include "tests/sim/lib/node.h"

#define MAX_LIVE 700 /* more than a page of the table */
/* A key cannot come back before its entry has rested twice. */
#define REMEMBERED 500

static struct sim_node *any_node(void)
{
	struct sim_config config = sim_default_config();

	return sim_node_create(&config);
}

static u32 register_at(struct sim_node *node, u64 iova)
{
	struct stp_region region = { .iova = iova, .length = 1 };
	u32 key = 0;

	assert_int_equal(stp_region_register(node->pd, &region, &key), 0);
	return key;
}

SIM_TEST(a_key_finds_its_own_region_until_it_is_deregistered, 5)
{
	struct sim_node *node = any_node();
	const struct stp_keys *keys = &node->engine.keys;
	u32 live[MAX_LIVE] = { 0 }, stale[REMEMBERED] = { 0 };

	for (u32 step = 0; step < 20000; step++) {
		u32 i = sim_below(MAX_LIVE);
		const struct stp_key *entry = stp_key_find(keys, live[i]);

		assert_null(stp_key_find(keys, stale[sim_below(REMEMBERED)]));
		if (live[i]) {
			assert_int_equal(entry ? entry->region.iova : MAX_LIVE, i);
			assert_null(
				stp_key_find(keys, live[i] ^ 1U << sim_below(STP_KEY_TAG_BITS)));
			assert_int_equal(stp_region_deregister(&node->engine, live[i]), 0);
			assert_int_equal(stp_region_deregister(&node->engine, live[i]), -EINVAL);
			stale[step % REMEMBERED] = live[i];
		}
		live[i] = register_at(node, i);
	}
	assert_int_equal(keys->num_regions, MAX_LIVE);
	assert_in_range(keys->used, MAX_LIVE, 2 * MAX_LIVE);
	assert_int_equal(stp_pd_destroy(node->pd), -EBUSY);
}

SIM_TEST(a_bad_region_or_a_lack_of_memory_registers_nothing, 1)
{
	const struct stp_region bad[] = {
		{ .length = 1, .access = STP_ACCESS_REMOTE_WRITE },
		{ .length = 1, .access = STP_ACCESS_REMOTE_ATOMIC },
		{ .length = 1, .access = STP_ACCESS_FLUSH_PERSISTENT },
		{ .length = 2, .iova = ~0ULL },
		{ .length = 2, .address = ~0ULL },
	};
	const struct stp_region good = { .length = 1 };
	struct sim_node *node = any_node();
	u32 key;

	for (size_t i = 0; i < STP_ARRAY_SIZE(bad); i++)
		assert_int_equal(stp_region_register(node->pd, &bad[i], &key), -EINVAL);
	sim_host.refusals = 100 * PERCENT;
	assert_int_equal(stp_region_register(node->pd, &good, &key), -ENOMEM);
	assert_int_equal(node->pd->users, 0);
}

static u64 near_an_edge(void)
{
	u64 edge = SIM_PICK(0, 4096, 1ULL << 32, 1ULL << 63);

	return edge - 3 + sim_below(7);
}

SIM_TEST(bounds_hold_where_a_sum_would_overflow, 1)
{
	for (u32 i = 0; i < 200000; i++) {
		struct stp_region region = { 0 };
		u64 address = near_an_edge(), length = near_an_edge();
		bool inside;

		region.iova = near_an_edge();
		region.length = near_an_edge();
		inside = address >= region.iova &&
			 (__uint128_t)address + length <= (__uint128_t)region.iova + region.length;
		assert_int_equal(stp_region_contains(&region, address, length), inside);
	}
}

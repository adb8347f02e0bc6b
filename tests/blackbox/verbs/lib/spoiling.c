// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "spoiling.h"

#include "check.h"
#include "pattern.h"

static uint64_t state;
static uint32_t baits[2];

void spoiling_start(uint64_t seed, uint32_t key, uint32_t address)
{
	state = seed << 32;
	baits[0] = key;
	baits[1] = address;
}

uint32_t random_below(uint32_t bound)
{
	return scramble(__atomic_fetch_add(&state, 1, __ATOMIC_RELAXED)) % bound;
}

void spoil_word(uint32_t *word)
{
	const uint32_t choices[] = {
		0,
		random_below(64),
		INT32_MAX,
		UINT32_MAX,
		UINT32_MAX - random_below(4096),
		1U << random_below(32),
		*word ^ 1U << random_below(32),
		*word + random_below(16384) - 8192,
		random_below(UINT32_MAX),
		baits[0],
		baits[1],
		0xffff8880, /* the upper half of a kernel address */
	};

	*word = choices[random_below(ARRAY_SIZE(choices))];
}

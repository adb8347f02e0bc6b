// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "pattern.h"

#include <sys/param.h>

#include "check.h"

#define WORD	  sizeof(uint64_t)
#define STRIDE	  0x9e3779b97f4a7c15ULL
#define ODD_BYTES 0x0101010101010101ULL

uint64_t scramble(uint64_t number)
{
	number = (number + 1) * STRIDE;
	number = (number ^ number >> 29) * STRIDE;
	return number ^ number >> 32;
}

static uint64_t word_at(uint64_t origin, size_t position)
{
	return (origin + position / WORD * STRIDE) | ODD_BYTES;
}

/* The range lies within one word. */
static void fill_part_of_word(uint8_t *to, size_t length, uint64_t origin, size_t position)
{
	uint64_t word = word_at(origin, position);

	memcpy(to, (uint8_t *)&word + position % WORD, length);
}

void pattern_fill(uint8_t *to, size_t length, uint64_t seed, size_t position)
{
	uint64_t origin = scramble(seed);
	size_t done = MIN(length, -position % WORD);

	fill_part_of_word(to, done, origin, position);
	for (; length - done >= WORD; done += WORD) {
		uint64_t word = word_at(origin, position + done);

		memcpy(to + done, &word, WORD);
	}
	fill_part_of_word(to + done, length - done, origin, position + done);
}

void bytes_check(const uint8_t *bytes, const uint8_t *expected, size_t length, size_t position)
{
	if (!memcmp(bytes, expected, length))
		return;
	for (size_t i = 0; i < length; i++)
		if (bytes[i] != expected[i])
			fail("byte %zu is 0x%02x%s, not 0x%02x", position + i, bytes[i],
			     bytes[i] == BLANK ? " (untouched)" : "", expected[i]);
	fail("bytes from %zu on were still changing", position);
}

void pattern_check(const uint8_t *bytes, size_t length, uint64_t seed, size_t position)
{
	uint8_t expected[8 * KIB];

	for (size_t done = 0; done < length; done += sizeof(expected)) {
		size_t chunk = MIN(length - done, sizeof(expected));

		pattern_fill(expected, chunk, seed, position + done);
		bytes_check(bytes + done, expected, chunk, position + done);
	}
}

void blank_check(const uint8_t *bytes, size_t length, const char *what)
{
	for (size_t i = 0; i < length; i++)
		if (bytes[i] != BLANK)
			fail("byte %zu of %s was overwritten with 0x%02x", i, what, bytes[i]);
}

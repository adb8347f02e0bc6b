// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "input.h"

#include <stdio.h>
#include <stdlib.h>

#include "libstp/engine/wire/wire.h"

#define MOST_EDITS 7

u64 input_number(struct input *input, unsigned int bytes)
{
	u64 number = 0;

	for (unsigned int i = 0; i < bytes && input->left; i++, input->left--)
		number |= (u64)*input->next++ << 8 * i;
	return number;
}

u32 input_size(struct input *input, unsigned int bits)
{
	u32 width = input_below(input, bits + 1);

	return input_number(input, (width + 7) / 8) & ((1ULL << width) - 1);
}

static void edit(struct input *input, u8 *bytes, size_t size)
{
	u32 offset = input_number(input, size > 256 ? 2 : 1) % size;
	u32 choice = input_number(input, 1);
	u32 width = stp_min(1 + choice % 8, size - offset);
	u8 *field = bytes + offset;

	require(width);
	switch (choice / 8 % 4) {
	case 0:
		stp_put_be(field, width, input_number(input, width));
		break;
	case 1:
		for (u32 i = 0; i < width; i++)
			field[i] = input_number(input, 1);
		break;
	case 2:
		stp_put_be(field, width,
			   stp_get_be(field, width) + (signed char)input_number(input, 1));
		break;
	default:
		stp_memset(field, choice & 0x20 ? 0xff : 0, width);
	}
}

void input_spoil(struct input *input, void *bytes, size_t size)
{
	for (u32 edits = input_below(input, MOST_EDITS + 1); edits && size; edits--)
		edit(input, bytes, size);
}

void fuzz_fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: not true: %s (errno: %m)\n", file, line, condition);
	abort();
}

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	static bool is_prepared;

	if (!is_prepared) {
		/* The simulator's assertions are cmocka's, which is silent outside its own tests.
		 */
		setenv("CMOCKA_TEST_ABORT", "1", true);
		fuzz_prepare();
	}
	is_prepared = true;
	fuzz_one(&(struct input){ bytes, size });
	return 0;
}

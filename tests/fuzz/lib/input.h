/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A fuzzer's input, read as a row of choices. Past its end every choice is zero. */
#ifndef TESTS_FUZZ_INPUT_H
#define TESTS_FUZZ_INPUT_H

#include "libstp/engine/base/base.h"

struct input {
	const u8 *next;
	size_t left;
};

/* Each target defines these two. The first runs once. */
void fuzz_prepare(void);
void fuzz_one(struct input *input);

u64 input_number(struct input *input, unsigned int bytes);

/* `bound` is at most 256. */
static inline u32 input_below(struct input *input, u32 bound)
{
	return input_number(input, 1) % bound;
}

#define INPUT_PICK(input, array) ((array)[input_below(input, STP_ARRAY_SIZE(array))])

/* Below 2^`bits`, and as likely to have few bits as many. */
u32 input_size(struct input *input, unsigned int bits);

/*
 * Makes a few edits, or none, to something well formed. The fuzzer so gets past keys, cookies and
 * sequence numbers that it could never guess.
 */
void input_spoil(struct input *input, void *bytes, size_t size);

#define require(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* For libFuzzer, or replay.c. */
int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The bytes of a message, as a function of its seed and of the position in it. */
#ifndef VERBS_PATTERN_H
#define VERBS_PATTERN_H

#include <stddef.h>
#include <stdint.h>

/* Fills memory that nothing should have touched. No byte of any pattern has this value. */
#define BLANK 0xee

void pattern_fill(uint8_t *to, size_t length, uint64_t seed, size_t position);
void pattern_check(const uint8_t *bytes, size_t length, uint64_t seed, size_t position);
void blank_check(const uint8_t *bytes, size_t length, const char *what);
void bytes_check(const uint8_t *bytes, const uint8_t *expected, size_t length, size_t position);

/* Turns consecutive numbers into unrelated ones. */
uint64_t scramble(uint64_t number);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Seeded garbage. */
#ifndef VERBS_SPOILING_H
#define VERBS_SPOILING_H

#include <stdint.h>

/* The key and the low half of the address are another process's, or zero. */
void spoiling_start(uint64_t seed, uint32_t key, uint32_t address);

uint32_t random_below(uint32_t bound);

/* Replaces a word with an edge value, a near miss, or that key or address. */
void spoil_word(uint32_t *word);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A process that feeds the kernel device seeded garbage, beside one whose memory it knows of. */
#ifndef VERBS_HOSTILITY_H
#define VERBS_HOSTILITY_H

#include "buffer.h"
#include "spoiling.h"

/*
 * Both processes call it. The initiator runs `body` in STP_HOSTILE_ROUNDS children, each with its
 * own seed and context, which it leaves to the kernel to clean up. The target must notice nothing.
 */
void run_beside_bystander(struct endpoint *self, void (*body)(struct endpoint *self));

/* The bystander's buffer, and a check that none of it has come into our own. */
struct remote bystander_buffer(void);
void check_nothing_stolen(const uint8_t *bytes, size_t length);

#endif

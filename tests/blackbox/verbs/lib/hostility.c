// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hostility.h"

#include <stdio.h>
#include <stdlib.h>

#include "check.h"
#include "child.h"
#include "pattern.h"
#include "transfer.h"

#define SECRET_SEED 0x5ec7e7

static struct remote secret;

struct remote bystander_buffer(void)
{
	return secret;
}

void check_nothing_stolen(const uint8_t *bytes, size_t length)
{
	uint8_t start[16];

	pattern_fill(start, sizeof(start), SECRET_SEED, 0);
	check(!memmem(bytes, length, start, sizeof(start)));
}

void run_beside_bystander(struct endpoint *self, void (*body)(struct endpoint *self))
{
	uint64_t rounds = setting_or("STP_HOSTILE_ROUNDS", 1);
	struct bundle bundle = bundle_open(self, NULL);
	struct buffer buffer = buffer_create(self, LONG_MESSAGE);

	if (!self->initiator)
		pattern_fill(buffer.bytes, buffer.length, SECRET_SEED, 0);
	secret = buffer_exchange(self, &buffer);
	for (uint64_t round = 0; self->initiator && round < rounds; round++) {
		printf("round %llu\n", (unsigned long long)round);
		spoiling_start(round, secret.rkey, secret.address);
		check_ok(child_wait(child_start(self, body)));
	}
	barrier(self);
	if (!self->initiator)
		pattern_check(buffer.bytes, buffer.length, SECRET_SEED, 0);
	run_basic_transfers(&bundle, LONG_MESSAGE);
	buffer_destroy(&buffer);
	bundle_close(&bundle);
}

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The simulator as the engine's host: counted allocations, and memory that checks each access. */
#ifndef TESTS_SIM_HOST_H
#define TESTS_SIM_HOST_H

#include "libstp/engine/wire/packet.h"

struct sim_host {
	s64 allocations;
	u64 bytes, most_bytes; /* in those, now and at the peak */
	u32 refusals;	       /* the chance that an allocation fails */
};

extern struct sim_host sim_host;

/* For the simulator's own needs. Never NULL. */
void *sim_calloc(size_t size);

/* NULL if the memory is gone. A span outside a live registration fails the test. */
u8 *sim_span_bytes(const struct stp_span *span);

#endif

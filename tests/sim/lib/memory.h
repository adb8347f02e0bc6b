/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Registered memory. */
#ifndef TESTS_SIM_MEMORY_H
#define TESTS_SIM_MEMORY_H

#include "node.h"

struct sim_buffer {
	struct sim_node *node;
	u64 iova;
	u64 skew; /* how far the addresses in spans lie from `bytes` */
	u32 length;
	u32 key;
	u64 writes; /* by the engine, through the host */
	void (*after_write)(struct sim_buffer *buffer, u32 offset, u32 length);
	void *context;
	bool is_registered;
	bool is_unmapped; /* every access faults */
	_Alignas(u64) u8 bytes[];
};

/* Full of random bytes, with every right. */
struct sim_buffer *sim_buffer_create(struct sim_node *node, u32 length);
void sim_deregister(struct sim_buffer *buffer);

/* A copy of the bytes, which lasts for the run. */
u8 *sim_snapshot(const struct sim_buffer *buffer);

/* As assert_memory_equal(), but quick, and it names only the first difference. */
#define assert_same_bytes(a, b, length) assert_int_equal(sim_common_prefix(a, b, length), length)
u32 sim_common_prefix(const u8 *a, const u8 *b, u32 length);

#endif

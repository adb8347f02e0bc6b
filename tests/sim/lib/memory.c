// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "memory.h"

#include <string.h>

struct sim_buffer *sim_buffer_create(struct sim_node *node, u32 length)
{
	struct sim_buffer *buffer = sim_object(sizeof(*buffer) + length, NULL);
	struct stp_region region = {
		.iova = sim_random() >> 8 << 3,
		.length = length,
		.address = (uintptr_t)buffer->bytes,
		.pages = buffer,
		.access = STP_ACCESS_LOCAL_WRITE | STP_ACCESS_REMOTE,
	};

	buffer->node = node;
	buffer->iova = region.iova;
	buffer->length = length;
	buffer->is_registered = true;
	sim_random_bytes(buffer->bytes, length);
	assert_int_equal(stp_region_register(node->pd, &region, &buffer->key), 0);
	return buffer;
}

void sim_deregister(struct sim_buffer *buffer)
{
	assert_int_equal(stp_region_deregister(sim_enter(buffer->node), buffer->key), 0);
	buffer->is_registered = false;
}

u8 *sim_snapshot(const struct sim_buffer *buffer)
{
	return memcpy(sim_object(buffer->length, NULL), buffer->bytes, buffer->length);
}

u32 sim_common_prefix(const u8 *a, const u8 *b, u32 length)
{
	u32 same = 0;

	if (!memcmp(a, b, length))
		return length;
	while (a[same] == b[same])
		same++;
	return same;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Descriptor rings, against two counters. */
#include "libstp/engine/base/ring.h"
#include "tests/sim/lib/world.h"

#define MAX_SLOTS 16

struct descriptor {
	u32 stamp;
	u32 serial;
};

struct ends {
	struct stp_ring_header header;
	struct descriptor slots[MAX_SLOTS];
	struct stp_ring producer, consumer;
	u32 capacity;
	u32 produced, consumed;
};

/* As if `position` descriptors had already passed. */
static void open_at(struct ends *ring, u32 position)
{
	*ring = (struct ends){ .capacity = 1U << sim_variant(5), .header.consumed = position };
	stp_ring_attach(&ring->producer, (struct stp_ring_map){ &ring->header, ring->capacity,
								sizeof(struct descriptor) });
	ring->producer.position = position;
	ring->producer.consumed = position;
	ring->consumer = ring->producer;
	for (u32 past = position - ring->capacity; past != position; past++)
		ring->slots[past % ring->capacity].stamp = past + 1;
}

static void produce(struct ends *ring)
{
	struct descriptor *slot = stp_ring_reserve(&ring->producer);

	assert_int_equal(!slot, ring->produced - ring->consumed == ring->capacity);
	if (!slot)
		return;
	slot->serial = ring->produced++;
	stp_ring_publish(&ring->producer);
}

static void consume(struct ends *ring)
{
	const struct descriptor *slot = stp_ring_peek(&ring->consumer);

	assert_int_equal(!slot, ring->produced == ring->consumed);
	if (!slot)
		return;
	assert_int_equal(slot->serial, ring->consumed++);
	stp_ring_consume(&ring->consumer, 1);
}

SIM_TEST(descriptors_pass_once_and_in_order_as_positions_wrap, 50)
{
	struct ends ring;

	open_at(&ring, -(u32)sim_below(100));
	for (u32 i = 0; i < 2000; i++)
		(sim_below(2) ? produce : consume)(&ring);
	assert_true(ring.consumed > 100);
}

SIM_TEST(a_consumer_cannot_claim_what_was_never_produced, 50)
{
	struct ends ring;
	u32 start = sim_random();

	open_at(&ring, start);
	while (ring.produced < ring.capacity)
		produce(&ring);
	ring.header.consumed = start + SIM_PICK(ring.capacity + 1, 1U << 31, ~0U);
	assert_null(stp_ring_reserve(&ring.producer));
	consume(&ring);
	produce(&ring);
}

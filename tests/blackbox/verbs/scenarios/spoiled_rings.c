// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A process that spoils the rings which the kernel device shares with it. It knows no layout. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "../lib/hostility.h"
#include "../scenario.h"

#define CONNECTIONS 24
#define REQUESTS    8
/* A ring's header and its first few descriptors lie within so many bytes. */
#define BUSY_PART (4 * KIB)

static uint32_t *rings[8 * CONNECTIONS];
static size_t num_rings;

static bool is_known(const uint32_t *ring)
{
	for (size_t i = 0; i < num_rings; i++)
		if (rings[i] == ring)
			return true;
	return false;
}

/* Adds the mappings of the device that are new, and returns the index of the first. */
static size_t find_new_rings(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	size_t first = num_rings;
	char line[512];

	check(maps);
	while (fgets(line, sizeof(line), maps)) {
		uint32_t *start = (uint32_t *)(uintptr_t)strtoull(line, NULL, 16);

		if (strstr(line, "/infiniband/uverbs") && !is_known(start)) {
			check(num_rings < ARRAY_SIZE(rings));
			rings[num_rings++] = start;
		}
	}
	fclose(maps);
	return first;
}

/* Mostly a word that is in use, or its neighbour. */
static void spoil_ring(uint32_t *ring)
{
	const size_t words = BUSY_PART / sizeof(*ring);
	size_t at = random_below(words - 1);

	for (int tries = random_below(200); tries && !ring[at]; tries--)
		at = random_below(words - 1);
	spoil_word(&ring[random_below(8) ? at + random_below(2) : random_below(32)]);
}

/* The provider may refuse a request, once its own view of the rings is spoiled. */
static void post_some(const struct connection *loop, const struct buffer *buffer, bool steals)
{
	struct ibv_sge sge = buffer_sge(buffer, 0, random_below(2) ? 8 : buffer->length);
	struct remote remote = { (uintptr_t)buffer->bytes, buffer->mr->rkey };
	struct ibv_recv_wr *bad_receive, receive = { .sg_list = &sge, .num_sge = 1 };
	struct ibv_send_wr *bad_send, send = { .sg_list = &sge, .num_sge = 1 };

	if (steals)
		remote = bystander_buffer();
	send.opcode = basic_opcodes[random_below(ARRAY_SIZE(basic_opcodes))];
	send.send_flags = IBV_SEND_SIGNALED;
	if (send.opcode != IBV_WR_RDMA_READ && sge.length <= MAX_INLINE && random_below(2))
		send.send_flags |= IBV_SEND_INLINE;
	send.wr.rdma.remote_addr = remote.address;
	send.wr.rdma.rkey = remote.rkey;
	ibv_post_recv(loop->qp, &receive, &bad_receive);
	ibv_post_send(loop->qp, &send, &bad_send);
}

static void *keep_spoiling(void *first_ring)
{
	size_t first = *(size_t *)first_ring;

	for (int i = 0; i < 200; i++)
		spoil_ring(rings[first + random_below(num_rings - first)]);
	return NULL;
}

/* Descriptors wait in SQD while some are spoiled. Then more are spoiled as the device reads them.
 */
static void spoil_connection(struct endpoint *self, const struct buffer *buffer)
{
	struct connection *loop = connection_loop(self, NULL);
	size_t first = find_new_rings();
	pthread_t thread;

	check(num_rings > first);
	connection_move(loop, IBV_QPS_SQD);
	for (int i = 1; i <= REQUESTS; i++)
		post_some(loop, buffer, i == REQUESTS);
	for (int i = random_below(12); i; i--)
		spoil_ring(rings[first + random_below(num_rings - first)]);
	ibv_modify_qp(loop->qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_RTS }, IBV_QP_STATE);
	check_ok(pthread_create(&thread, NULL, keep_spoiling, &first));
	for (int i = 0; i < REQUESTS; i++)
		post_some(loop, buffer, false);
	check_ok(pthread_join(thread, NULL));
}

static void spoil_connections(struct endpoint *self)
{
	struct buffer buffer;

	/* Those of the parent are to be left alone. */
	find_new_rings();
	endpoint_open_device(self);
	buffer = buffer_create(self, LONG_MESSAGE);
	for (int i = 0; i < CONNECTIONS; i++)
		spoil_connection(self, &buffer);
	check_nothing_stolen(buffer.bytes, buffer.length);
	buffer_destroy(&buffer);
}

SCENARIO(hostile, spoiled_rings)
{
	run_beside_bystander(self, spoil_connections);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* However many QPs or processes wait for their turn, none takes the wait for a dead peer. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../lib/child.h"
#include "../scenario.h"

#define MANY_QPS  512
#define MAX_RANKS 128

/* 128 ranks stay under 500 MB. */
#define RING_BYTES_PER_RANK 3700000UL

/* Each QP moves its own part of the buffer, `depth` times over. */
static void load_qps(struct endpoint *self, struct connection **connections,
		     enum ibv_wr_opcode opcode, size_t length, unsigned int depth)
{
	struct buffer buffer = buffer_create(self, MANY_QPS * length);
	struct remote remote = buffer_exchange(self, &buffer);
	uint64_t seed = new_seed(self);

	if (self->initiator == (opcode == IBV_WR_RDMA_WRITE))
		pattern_fill(buffer.bytes, buffer.length, seed, 0);
	barrier(self);
	for (size_t i = 0; self->initiator && i < MANY_QPS; i++)
		for (unsigned int n = 0; n < depth; n++)
			post(connections[i], opcode, buffer_sge(&buffer, i * length, length),
			     (struct remote){ remote.address + i * length, remote.rkey });
	for (size_t i = 0; i < MANY_QPS; i++)
		expect_all_sends(connections[i], IBV_WC_SUCCESS);
	barrier(self);
	pattern_check(buffer.bytes, buffer.length, seed, 0);
	buffer_destroy(&buffer);
}

SCENARIO(driven, many_busy_qps)
{
	struct connection *connections[MANY_QPS];

	for (size_t i = 0; i < MANY_QPS; i++)
		connections[i] = connection_open(self, NULL);
	load_qps(self, connections, IBV_WR_RDMA_WRITE, 4 * KIB, 32);
	load_qps(self, connections, IBV_WR_RDMA_READ, 32 * KIB, 16);
	for (size_t i = 0; i < MANY_QPS; i++)
		connection_close(connections[i]);
}

struct plan {
	unsigned int size;
	unsigned int rounds;
	size_t share;
};

static struct job {
	pthread_barrier_t barrier;
	struct plan plan;
	size_t ring_bytes;
	uint64_t seed;
	uint32_t qpn[MAX_RANKS][MAX_RANKS];
} * job;

static unsigned int own_rank;

/* The memory behind the rings that this process has mapped, whoever has touched it. */
static size_t ring_bytes(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	size_t page = getpagesize(), total = 0;
	unsigned char is_resident[MIB / (4 * KIB)];
	char line[256], *rest;

	check(maps);
	while (fgets(line, sizeof(line), maps)) {
		uintptr_t start = strtoul(line, &rest, 16);
		size_t length;

		if (!strstr(line, "memfd:stp-channel"))
			continue;
		length = strtoul(rest + 1, NULL, 16) - start;
		check(length <= MIB);
		check_ok(mincore((void *)start, length, is_resident));
		for (size_t i = 0; i < length / page; i++)
			total += is_resident[i] & 1 ? page : 0;
	}
	fclose(maps);
	return total;
}

/* The buffer's first share goes to every rank, and the others take theirs. */
static void exchange_shares(struct connection **connections, size_t size,
			    const struct buffer *buffer, uint64_t seed)
{
	const size_t share = job->plan.share;

	pattern_fill(buffer->bytes, share, seed + own_rank, 0);
	for (size_t i = 0; i < size; i++)
		post_receive(connections[i], buffer_sge(buffer, (i + 1) * share, share));
	pthread_barrier_wait(&job->barrier);
	for (size_t i = 0; i < size; i++)
		post(connections[i], IBV_WR_SEND, buffer_sge(buffer, 0, share), (struct remote){});
	for (size_t i = 0; i < size; i++) {
		expect_send(connections[i], IBV_WC_SUCCESS);
		expect_receive(connections[i], IBV_WC_SUCCESS);
		pattern_check(buffer->bytes + (i + 1) * share, share, seed + i, 0);
	}
	pthread_barrier_wait(&job->barrier);
}

static void run_rank(struct endpoint *parent)
{
	struct endpoint self = { .gid_index = parent->gid_index };
	struct connection *connections[MAX_RANKS];
	const unsigned int size = job->plan.size;
	struct buffer buffer;

	endpoint_open_device(&self);
	buffer = buffer_create(&self, (size + 1) * job->plan.share);
	for (size_t i = 0; i < size; i++) {
		connections[i] = connection_create(&self, NULL);
		job->qpn[own_rank][i] = connections[i]->qp->qp_num;
	}
	pthread_barrier_wait(&job->barrier);
	for (size_t i = 0; i < size; i++) {
		connections[i]->peer =
			(struct qp_address){ endpoint_gid(&self), job->qpn[i][own_rank] };
		connection_start(connections[i], NULL);
	}
	for (uint64_t round = 0; round < job->plan.rounds; round++)
		exchange_shares(connections, size, &buffer, job->seed + round * size);
	/* Each ring is mapped at both its ends. */
	__atomic_fetch_add(&job->ring_bytes, ring_bytes() / 2, __ATOMIC_RELAXED);
	pthread_barrier_wait(&job->barrier);
	for (size_t i = 0; i < size; i++)
		connection_close(connections[i]);
	buffer_destroy(&buffer);
	endpoint_close_device(&self);
}

/* The ranks are the initiator's children, and all send at the same moment. */
static void run_job(struct endpoint *self, struct plan plan)
{
	const unsigned int size = plan.size;
	pthread_barrierattr_t shared;
	int status;

	if (!self->initiator)
		return;
	job = mmap(NULL, sizeof(*job), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	check(job != MAP_FAILED);
	job->plan = plan;
	job->seed = new_seed(self);
	check_ok(pthread_barrierattr_init(&shared));
	check_ok(pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED));
	check_ok(pthread_barrier_init(&job->barrier, &shared, size));
	for (own_rank = 0; own_rank < size; own_rank++)
		child_start(self, run_rank);
	for (unsigned int i = 0; i < size; i++)
		check(wait(&status) > 0 && !status);
	self->bytes_moved += plan.share * size * size * plan.rounds;
	if (job->ring_bytes > size * RING_BYTES_PER_RANK)
		fail("the rings take %zu bytes", job->ring_bytes);
	munmap(job, sizeof(*job));
}

SCENARIO(driven, all_to_all_of_16)
{
	run_job(self, (struct plan){ 16, 1, 16 * KIB });
}

SCENARIO(driven, all_to_all_of_128)
{
	run_job(self, (struct plan){ MAX_RANKS, 1, 16 * KIB });
}

/* Enough to go round every bounce buffer. */
SCENARIO(driven, long_all_to_all_of_24)
{
	run_job(self, (struct plan){ 24, 5, 60 * KIB });
}

SCENARIO(driven, long_all_to_all_of_128)
{
	run_job(self, (struct plan){ MAX_RANKS, 1, 60 * KIB });
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What becomes of a region's file behind its back, and of a copy that outlasts the region. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "region.h"

#define SIZE (256 * KIB)

#define RELEASED_SIZE	9001
#define RELEASED_PERIOD 251

static const struct stpdv_region_init_attr in_a_file = { .name = "kept",
							 .directory = ".",
							 .length = SIZE };

static void expect_flush_to_fail(struct endpoint *self, struct share *share)
{
	if (self->initiator) {
		share_post_flush(share, (struct stpdv_flush_wr){});
		expect_send(share->connection, IBV_WC_REM_OP_ERR);
	} else {
		expect_async_event(self, IBV_EVENT_QP_FATAL, share->connection->qp);
		check_equal(stpdv_close_region(share->own), EIO);
		share->own = NULL;
	}
	share_close(share);
}

enum mishap {
	EMPTIED,
	SHORTENED_BY_A_BYTE,
	UNLINKED,
	REPLACED,
	NUM_MISHAPS
};

static void inflict(enum mishap mishap, const char *name)
{
	if (mishap == UNLINKED) {
		check_ok(unlink(name));
	} else if (mishap == REPLACED) {
		check_ok(close(creat("newcomer", 0600)));
		check_ok(truncate("newcomer", SIZE));
		check_ok(rename("newcomer", name));
	} else {
		check_ok(truncate(name, mishap == EMPTIED ? 0 : SIZE - 1));
	}
}

SCENARIO(region_files, a_flush_fails_if_the_file_lacks_the_bytes)
{
	for (enum mishap mishap = 0; mishap < NUM_MISHAPS; mishap++) {
		struct share share = share_open(self, in_a_file);

		if (self->initiator) {
			share_post(&share, IBV_WR_RDMA_WRITE, 0, SIZE);
			expect_send(share.connection, IBV_WC_SUCCESS);
			inflict(mishap, in_a_file.name);
		}
		expect_flush_to_fail(self, &share);
	}
}

SCENARIO(region_files, a_renamed_file_is_still_flushed)
{
	struct share share = share_open(self, in_a_file);

	if (self->initiator) {
		uint8_t *file;

		check_ok(rename(in_a_file.name, "renamed"));
		pattern_fill(share.buffer.bytes, SIZE, 1, 0);
		share_post(&share, IBV_WR_RDMA_WRITE, 0, SIZE);
		share_post_flush(&share, (struct stpdv_flush_wr){});
		expect_all_sends(share.connection, IBV_WC_SUCCESS);
		file = read_file("renamed", SIZE);
		pattern_check(file, SIZE, 1, 0);
		free(file);
	}
	share_close(&share);
}

/* The harness has mounted a disk on "thin", and breaks it during the pause. */
SCENARIO(driven, the_owner_hears_of_a_failed_write_back_first)
{
	struct stpdv_region_init_attr attr = { .name = "r", .directory = "thin", .length = SIZE };
	struct share share = share_open(self, attr);

	if (share.own) {
		pause_for_harness("");
		pattern_fill(share.own->addr, SIZE, 1, 0);
		check(msync(share.own->addr, SIZE, MS_SYNC));
	}
	barrier(self);
	expect_flush_to_fail(self, &share);
}

static void repeat_until_refused(struct share *share, enum ibv_wr_opcode opcode, uint64_t seed)
{
	size_t length = share->buffer.length;

	for (int round = 0;; round++) {
		struct ibv_wc wc;

		share_post(share, opcode, 0, length);
		if (round == 1)
			barrier(share->connection->endpoint);
		wc = await_completion(share->connection->sends.cq);
		if (wc.status)
			return;
		/* A copy ends at one end or the other. */
		pattern_check(share->buffer.bytes, KIB, seed, 0);
		pattern_check(share->buffer.bytes + length - KIB, KIB, seed, length - KIB);
	}
}

/* The peer spends nearly all of its time in a copy, so that is where most rounds stop it. */
static void close_under_stopped_peer(struct endpoint *self, const char *directory,
				     enum ibv_wr_opcode opcode, int round)
{
	struct stpdv_region_init_attr attr = { .name = "reused",
					       .directory = directory,
					       .length = 4 * MIB };
	struct share share = share_open(self, attr);
	uint64_t seed = new_seed(self), later_seed = new_seed(self);
	struct stpdv_region *later = NULL;
	pid_t own = getpid(), peer;

	pattern_fill(share.own ? share.own->addr : share.buffer.bytes, attr.length, seed, 0);
	exchange(self, &own, &peer, sizeof(own));
	if (share.own) {
		barrier(self);
		usleep(1000 + 137 * round);
		check_ok(kill(peer, SIGSTOP));
		check_ok(stpdv_close_region(share.own));
		share.own = NULL;
		later = region_create(self->pd, attr);
		check(later);
		if (directory)
			pattern_check(later->addr, attr.length, seed, 0);
		pattern_fill(later->addr, attr.length, later_seed, 0);
		check_ok(kill(peer, SIGCONT));
	} else {
		repeat_until_refused(&share, opcode, seed);
	}
	share_close(&share);
	if (later) {
		pattern_check(later->addr, attr.length, later_seed, 0);
		check_ok(stpdv_close_region(later));
	}
}

SCENARIO(driven, a_stopped_copy_does_not_outlast_its_region)
{
	for (int round = 0; round < 6; round++) {
		close_under_stopped_peer(self, ".", IBV_WR_RDMA_WRITE, round);
		close_under_stopped_peer(self, NULL, IBV_WR_RDMA_READ, round);
	}
}

static void check_released(const uint8_t *bytes, size_t length)
{
	check_equal(length, RELEASED_SIZE);
	for (size_t i = 0; i < length; i++)
		check_equal(bytes[i], i % RELEASED_PERIOD);
}

/* The harness has put the file in place. */
SCENARIO(driven, a_released_region_opens_whole)
{
	struct stpdv_region_init_attr attr = { .name = "released",
					       .directory = ".",
					       .access = EVERY_RIGHT };
	struct share share = { .buffer = buffer_create(self, RELEASED_SIZE) };

	if (!self->initiator) {
		share.own = region_create(self->pd, attr);
		check(share.own);
		check_released(share.own->addr, share.own->length);
	}
	share.connection = connection_open(self, NULL);
	if (self->initiator) {
		check_ok(stpdv_open_region(share.connection->qp, attr.name, TIMEOUT_MS,
					   &share.remote, sizeof(share.remote)));
		share_post(&share, IBV_WR_RDMA_READ, 0, RELEASED_SIZE);
		share_post_flush(&share, (struct stpdv_flush_wr){});
		expect_all_sends(share.connection, IBV_WC_SUCCESS);
		check_released(share.buffer.bytes, share.remote.length);
	}
	share_close(&share);
}

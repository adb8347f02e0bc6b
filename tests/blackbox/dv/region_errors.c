// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What a persistent region refuses. A mapping must change no error. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "region.h"

#define SIZE (256 * KIB)

static const struct stpdv_region_init_attr in_memory = { .name = "r", .length = SIZE };
static const struct stpdv_region_init_attr in_a_file = { .name = "region file",
							 .directory = ".",
							 .length = SIZE };

static int try_opening(struct connection *connection, const char *name, int timeout_ms)
{
	struct stpdv_remote_region remote;

	return stpdv_open_region(connection->qp, name, timeout_ms, &remote, sizeof(remote));
}

static struct stpdv_region *create_named(struct ibv_pd *pd, const char *name)
{
	return region_create(pd, (struct stpdv_region_init_attr){ .name = name, .length = 1 });
}

SCENARIO(region_rules, bad_region_attributes)
{
	char longest[STPDV_MAX_REGION_NAME + 2] = "";
	const char *names[] = { NULL, "", ".", "..", "a/b", longest };
	struct stpdv_region_init_attr attr = in_memory;
	struct connection *unconnected = connection_create(self, NULL);
	struct stpdv_flush_wr flush = {};
	struct stpdv_region *region;

	memset(longest, 'n', STPDV_MAX_REGION_NAME + 1);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		check_refused(create_named(self->pd, names[i]), EINVAL);
	region = create_named(self->pd, longest + 1);
	check(region);
	check_refused(create_named(self->pd, longest + 1), EEXIST);
	check_ok(stpdv_close_region(region));

	check_refused(stpdv_create_region(self->pd, &attr, sizeof(attr) - 1), EINVAL);
	attr.length = 0;
	check_refused(region_create(self->pd, attr), EINVAL);
	attr.length = 1ULL << 50;
	check_refused(region_create(self->pd, attr), ENOMEM);
	attr.length = 1;
	attr.directory = "missing";
	check_refused(region_create(self->pd, attr), ENOENT);
	attr.access = IBV_ACCESS_MW_BIND;
	check_refused(region_create(self->pd, attr), EINVAL);
	attr.flags = 2;
	check_refused(region_create(self->pd, attr), EOPNOTSUPP);

	check_equal(try_opening(unconnected, "r", 0), EINVAL);
	check_equal(stpdv_post_flush(unconnected->qp, &flush, sizeof(flush)), EINVAL);
	connection_close(unconnected);
}

SCENARIO(region_rules, only_the_owners_domain_reaches_a_region)
{
	struct share share = share_open(self, in_memory);
	struct connection_options options = { .pd = ibv_alloc_pd(self->context) };
	struct connection *outsider = connection_open(self, self->initiator ? NULL : &options);

	if (self->initiator) {
		check_equal(try_opening(share.connection, "other", TIMEOUT_MS), ENOENT);
		check_equal(try_opening(outsider, in_memory.name, TIMEOUT_MS), ENOENT);
		post(outsider, IBV_WR_RDMA_WRITE, buffer_sge(&share.buffer, 0, 8),
		     share_at(&share, 0));
		expect_send(outsider, IBV_WC_REM_ACCESS_ERR);
		check_equal(try_opening(outsider, in_memory.name, TIMEOUT_MS), ECONNRESET);
	}
	share_close(&share);
	connection_close(outsider);
	check_ok(ibv_dealloc_pd(options.pd));
}

enum mistake {
	WRITE_WITHOUT_RIGHT,
	ATOMIC_WITHOUT_RIGHT,
	READ_WITHOUT_RIGHT,
	PAST_THE_END,
	UNALIGNED_ATOMIC,
	PAST_THE_LOCAL_END,
	DEREGISTERED_SOURCE,
	DURABLE_FLUSH_OF_MEMORY,
	OWN_QP_FAILED,
	NUM_MISTAKES
};

static enum ibv_wc_status make(enum mistake mistake, struct share *share)
{
	struct ibv_sge sge = buffer_sge(&share->buffer, 0, 8);
	struct remote remote = share_at(share, 0);
	enum ibv_wc_status status = IBV_WC_REM_ACCESS_ERR;

	switch (mistake) {
	case ATOMIC_WITHOUT_RIGHT:
	case UNALIGNED_ATOMIC:
		share_post_atomic(share, IBV_WR_ATOMIC_FETCH_AND_ADD,
				  mistake == UNALIGNED_ATOMIC ? 4 : 0, 1, 0);
		return mistake == UNALIGNED_ATOMIC ? IBV_WC_REM_INV_REQ_ERR : status;
	case READ_WITHOUT_RIGHT:
		share_post(share, IBV_WR_RDMA_READ, 0, 8);
		return status;
	case DURABLE_FLUSH_OF_MEMORY:
		share_post_flush(share, (struct stpdv_flush_wr){ .flags = STPDV_FLUSH_VISIBLE });
		expect_send(share->connection, IBV_WC_SUCCESS);
		share_post_flush(share, (struct stpdv_flush_wr){});
		return status;
	case PAST_THE_END:
		remote.address += SIZE - 7;
		break;
	case PAST_THE_LOCAL_END:
		sge.addr += SIZE - 7;
		status = IBV_WC_LOC_PROT_ERR;
		break;
	case DEREGISTERED_SOURCE:
		share_post(share, IBV_WR_RDMA_READ, 8, 8);
		expect_send(share->connection, IBV_WC_SUCCESS);
		check_ok(ibv_dereg_mr(share->buffer.mr));
		share->buffer.mr = NULL;
		status = IBV_WC_LOC_PROT_ERR;
		break;
	case OWN_QP_FAILED:
		share_post(share, IBV_WR_SEND, 0, 0);
		connection_move(share->connection, IBV_QPS_ERR);
		expect_send(share->connection, IBV_WC_WR_FLUSH_ERR);
		status = IBV_WC_WR_FLUSH_ERR;
		break;
	default:
		break;
	}
	post(share->connection, IBV_WR_RDMA_WRITE, sge, remote);
	return status;
}

static uint32_t right_withheld(enum mistake mistake)
{
	static const uint32_t rights[NUM_MISTAKES] = {
		[WRITE_WITHOUT_RIGHT] = IBV_ACCESS_REMOTE_WRITE,
		[ATOMIC_WITHOUT_RIGHT] = IBV_ACCESS_REMOTE_ATOMIC,
		[READ_WITHOUT_RIGHT] = IBV_ACCESS_REMOTE_READ,
	};

	return rights[mistake];
}

SCENARIO(region_rules, mistakes_touch_no_region)
{
	for (enum mistake mistake = 0; mistake < NUM_MISTAKES; mistake++) {
		struct stpdv_region_init_attr attr = in_memory;
		struct share share;

		attr.access = EVERY_RIGHT & ~right_withheld(mistake);
		share = share_open(self, attr);
		if (self->initiator) {
			check_equal(share.remote.access, attr.access);
			memset(share.buffer.bytes, 0, SIZE);
			expect_send(share.connection, make(mistake, &share));
			/* The QP has failed, though its program has not moved it. */
			post(share.connection, IBV_WR_RDMA_WRITE, (struct ibv_sge){},
			     share_at(&share, 0));
			expect_send(share.connection, IBV_WC_WR_FLUSH_ERR);
			if (share.buffer.mr)
				share_post(&share, IBV_WR_RDMA_WRITE, 0, 8);
			expect_all_sends(share.connection, IBV_WC_WR_FLUSH_ERR);
		}
		barrier(self);
		if (!self->initiator)
			blank_check(share.own->addr, SIZE, "the region");
		share_close(&share);
	}
}

/* Fills the region with each number in turn. Returns the last with which that succeeded. */
static uint64_t write_until_refused(struct share *share)
{
	for (uint64_t round = 1;; round++) {
		struct ibv_wc wc;

		pattern_fill(share->buffer.bytes, SIZE, round, 0);
		share_post(share, IBV_WR_RDMA_WRITE, 0, SIZE);
		if (round == 3)
			barrier(share->connection->endpoint);
		wc = await_completion(share->connection->sends.cq);
		if (wc.status) {
			check_status(&wc, IBV_WC_REM_ACCESS_ERR);
			return round - 1;
		}
	}
}

/* A WRITE that was under way lands whole, and none lands afterwards. */
SCENARIO(region_rules, closing_in_mid_stream)
{
	for (int trial = 0; trial < 8; trial++) {
		struct share share = share_open(self, in_a_file);
		uint64_t last = 0, theirs;
		uint8_t *file = NULL;

		if (self->initiator) {
			last = write_until_refused(&share);
		} else {
			barrier(self);
			check_ok(stpdv_close_region(share.own));
			share.own = NULL;
			file = read_file(in_a_file.name, SIZE);
			check_ok(unlink(in_a_file.name));
		}
		exchange(self, &last, &theirs, sizeof(last));
		if (file)
			pattern_check(file, SIZE, theirs, 0);
		free(file);
		share_close(&share);
	}
}

SCENARIO(region_rules, a_region_may_refuse_mapping)
{
	struct stpdv_region_init_attr attr = in_memory;
	struct share share;

	attr.flags = STPDV_REGION_NO_MAPPING;
	share = share_open(self, attr);
	check_equal(share.remote.flags, 0);
	share_close(&share);
}

SCENARIO(region_rules, the_owners_qp_fails)
{
	struct share share = share_open(self, in_memory);

	if (!self->initiator)
		connection_move(share.connection, IBV_QPS_ERR);
	barrier(self);
	if (self->initiator) {
		share_post(&share, IBV_WR_RDMA_READ, 0, 8);
		check_equal(try_opening(share.connection, in_memory.name, 20), ETIMEDOUT);
		expect_send(share.connection, IBV_WC_RETRY_EXC_ERR);
	}
	share_close(&share);
}

SCENARIO(region_rules, the_owner_exits)
{
	struct share share = share_open(self, in_memory);
	time_t deadline = new_deadline();
	struct stpdv_device_attr device;
	struct ibv_wc wc;
	char nothing;

	if (!self->initiator)
		_exit(0);
	check_ok(stpdv_query_device(self->context, &device, sizeof(device)));
	check_equal(read(self->control, &nothing, 1), 0);
	/* The kernel may close the owner's socket before its device. */
	do {
		check_deadline(deadline, "the owner's QP to go");
		share_post(&share, IBV_WR_RDMA_WRITE, 0, 8);
		wc = await_completion(share.connection->sends.cq);
	} while (!wc.status && device.host == STPDV_HOST_KERNEL);
	check_status(&wc, IBV_WC_RETRY_EXC_ERR);
	_exit(0);
}

/* The rest are for the user host, where the region is the file's own pages. */

static void refuse_syncs(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_msync, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EIO),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { ARRAY_SIZE(rules), rules };

	check_ok(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	check_ok(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter));
}

SCENARIO(region_files, a_failed_sync_is_an_error)
{
	struct share share = share_open(self, in_a_file);

	if (!self->initiator)
		refuse_syncs();
	barrier(self);
	if (self->initiator) {
		share_post_flush(&share, (struct stpdv_flush_wr){});
		expect_send(share.connection, IBV_WC_REM_OP_ERR);
	} else {
		expect_async_event(self, IBV_EVENT_QP_FATAL, share.connection->qp);
		check_equal(stpdv_close_region(share.own), EIO);
		share.own = NULL;
	}
	share_close(&share);
}

SCENARIO(region_files, a_page_that_cannot_be_had_is_an_error)
{
	struct share share = share_open(self, in_a_file);

	if (self->initiator) {
		check_ok(truncate(in_a_file.name, 0));
		share_post(&share, IBV_WR_RDMA_WRITE, 0, SIZE);
		expect_send(share.connection, IBV_WC_REM_ACCESS_ERR);
	}
	share_close(&share);
}

/* The harness has mounted a file system of 1 MiB on "small". */
SCENARIO(driven, a_full_disk_refuses_the_region)
{
	struct stpdv_region_init_attr attr = { .name = "r",
					       .directory = "small",
					       .length = 2 * MIB };
	struct stpdv_region *region;

	if (self->initiator)
		return;
	check_refused(region_create(self->pd, attr), ENOSPC);
	check(access("small/r", F_OK));
	attr.length = MIB / 2;
	region = region_create(self->pd, attr);
	check(region);
	pattern_fill(region->addr, region->length, 1, 0);
	check_ok(stpdv_close_region(region));
	attr.length = 2 * MIB;
	check_refused(region_create(self->pd, attr), ENOSPC);
	attr.length = 0;
	region = region_create(self->pd, attr);
	check(region && region->length == MIB / 2);
	pattern_check(region->addr, region->length, 1, 0);
	check_ok(stpdv_close_region(region));
}

/* The file loses its blocks, and another takes them. Either the WRITE or its FLUSH must fail. */
SCENARIO(driven, a_disk_that_fills_later_is_an_error)
{
	struct stpdv_region_init_attr attr = { .name = "late",
					       .directory = "small",
					       .length = SIZE };
	struct share share = share_open(self, attr);

	if (self->initiator) {
		int file = open("small/late", O_WRONLY);
		int filler = open("small/filler", O_WRONLY | O_CREAT, 0600);
		struct ibv_wc wc;

		check_ok(fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, SIZE));
		while (write(filler, share.buffer.bytes, SIZE) > 0)
			;
		check_equal(errno, ENOSPC);
		share_post(&share, IBV_WR_RDMA_WRITE, 0, SIZE);
		share_post_flush(&share, (struct stpdv_flush_wr){});
		wc = await_completion(share.connection->sends.cq);
		if (wc.status)
			check_status(&wc, IBV_WC_REM_ACCESS_ERR);
		wc.status = wc.status ? IBV_WC_WR_FLUSH_ERR : IBV_WC_REM_OP_ERR;
		check_equal(await_completion(share.connection->sends.cq).status, wc.status);
		close(file);
		close(filler);
	}
	barrier(self);
	if (share.own) {
		int error = stpdv_close_region(share.own);

		check(!error || error == EIO);
		share.own = NULL;
	}
	share_close(&share);
}

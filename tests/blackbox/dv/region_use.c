// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Persistent regions at work. Each scenario holds whether or not the initiator maps the region. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../verbs/lib/child.h"
#include "region.h"

#define SIZE (MIB + 100)

static const struct stpdv_region_init_attr in_memory = { .name = "table é", .length = SIZE };

static void succeed(struct share *share)
{
	expect_all_sends(share->connection, IBV_WC_SUCCESS);
}

static void write_in_pieces(struct share *share, size_t offset, size_t length, unsigned int flags)
{
	size_t cut = length - length / 8;
	struct ibv_sge pieces[] = { buffer_sge(&share->buffer, offset, cut),
				    buffer_sge(&share->buffer, offset + cut, length - cut) };
	struct ibv_send_wr request = {
		.opcode = IBV_WR_RDMA_WRITE,
		.send_flags = flags,
		.sg_list = pieces,
		.num_sge = ARRAY_SIZE(pieces),
		.wr.rdma = { share->remote.addr + offset, share->remote.rkey },
	};
	struct ibv_wc wc;

	post_request(share->connection, &request);
	wc = expect_send(share->connection, IBV_WC_SUCCESS);
	check_equal(wc.opcode, IBV_WC_RDMA_WRITE);
}

static void write_and_read_back(struct endpoint *self, struct share *share, size_t length)
{
	size_t offset = (SIZE - length) / 3;
	uint8_t *bytes = self->initiator ? share->buffer.bytes : share->own->addr;
	uint64_t seed = new_seed(self);

	memset(bytes, BLANK, SIZE);
	barrier(self);
	if (self->initiator) {
		pattern_fill(bytes + offset, length, seed, 0);
		write_in_pieces(share, offset, length, length == 63 ? IBV_SEND_INLINE : 0);
		memset(bytes, BLANK, SIZE);
		share_post(share, IBV_WR_RDMA_READ, offset, length);
		check_equal(expect_send(share->connection, IBV_WC_SUCCESS).byte_len, length);
	}
	barrier(self);
	blank_check(bytes, offset, "what lies before");
	pattern_check(bytes + offset, length, seed, 0);
	blank_check(bytes + offset + length, SIZE - offset - length, "what lies behind");
}

SCENARIO(regions, region_outlasts_connections)
{
	static const size_t lengths[] = { 0, 1, 8, 63, 65, 200, 4097, LONG_MESSAGE, SIZE };
	struct share share = share_open(self, in_memory);
	struct stpdv_remote_region first = share.remote;

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		write_and_read_back(self, &share, lengths[i]);
		if (i % 4 == 3)
			share_reconnect(&share, in_memory.name);
	}
	check(!memcmp(&first, &share.remote, sizeof(first)));
	if (self->initiator)
		printf("access %u, flags %u\n", first.access, first.flags);
	share_close(&share);
}

static uint64_t change_word(struct share *share, enum ibv_wr_opcode opcode, uint64_t compare_or_add,
			    uint64_t swap)
{
	uint64_t original;

	share_post_atomic(share, opcode, 0, compare_or_add, swap);
	succeed(share);
	memcpy(&original, share->buffer.bytes, sizeof(original));
	return original;
}

static void write_word(struct share *share, uint64_t value)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(share->connection->qp);

	ibv_wr_start(qp);
	qp->wr_id = share->connection->sends.posted++;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_atomic_write(qp, share->remote.rkey, share->remote.addr, &value);
	check_ok(ibv_wr_complete(qp));
	succeed(share);
}

SCENARIO(regions, region_atomics_mix_with_the_owners)
{
	const uint64_t rounds = 100, owners_rounds = 1000000;
	struct share share = share_open(self, in_memory);

	if (self->initiator) {
		write_word(&share, 5);
		check_equal(change_word(&share, IBV_WR_ATOMIC_CMP_AND_SWP, 4, 9), 5);
		check_equal(change_word(&share, IBV_WR_ATOMIC_CMP_AND_SWP, 5, 0), 5);
	}
	barrier(self);
	for (uint64_t i = 0; self->initiator && i < rounds; i++)
		check_equal(change_word(&share, IBV_WR_ATOMIC_FETCH_AND_ADD, 1ULL << 32, 0) >> 32,
			    i);
	for (uint64_t i = 0; !self->initiator && i < owners_rounds; i++)
		__atomic_fetch_add((uint64_t *)share.own->addr, 1, __ATOMIC_SEQ_CST);
	barrier(self);
	if (!self->initiator)
		check_equal(*(uint64_t *)share.own->addr, rounds << 32 | owners_rounds);
	share_close(&share);
}

/* The SEND finds no receive, so the WRITE behind it must wait, mapped or not. */
SCENARIO(regions, region_write_overtakes_nothing)
{
	struct share share = share_open(self, in_memory);
	uint64_t seed = new_seed(self);

	if (self->initiator) {
		pattern_fill(share.buffer.bytes, 2 * KIB, seed, 0);
		share_post(&share, IBV_WR_RDMA_WRITE, 0, KIB);
		share_post(&share, IBV_WR_SEND, 0, 0);
		share_post(&share, IBV_WR_RDMA_WRITE, KIB, KIB);
		expect_send(share.connection, IBV_WC_SUCCESS);
	}
	barrier(self);
	if (!self->initiator) {
		pattern_check(share.own->addr, KIB, seed, 0);
		blank_check((uint8_t *)share.own->addr + KIB, KIB, "the later WRITE's place");
		post_receive(share.connection, buffer_sge(&share.buffer, 0, 0));
		expect_receive(share.connection, IBV_WC_SUCCESS);
	}
	succeed(&share);
	barrier(self);
	if (!self->initiator)
		pattern_check(share.own->addr, 2 * KIB, seed, 0);
	share_close(&share);
}

/* More regions than one QP maps, so the last ones are reached the ordinary way. */
SCENARIO(regions, many_regions_on_one_qp)
{
	struct share share = share_open(self, in_memory);
	struct stpdv_region *regions[12];
	char name[] = "a";

	for (size_t i = 0; i < ARRAY_SIZE(regions); i++, name[0]++) {
		struct stpdv_region_init_attr attr = { .name = name,
						       .length = i + 1,
						       .access = IBV_ACCESS_REMOTE_WRITE };

		regions[i] = self->initiator ? NULL : region_create(self->pd, attr);
		barrier(self);
		if (!self->initiator)
			continue;
		check_ok(stpdv_open_region(share.connection->qp, name, TIMEOUT_MS, &share.remote,
					   sizeof(share.remote)));
		pattern_fill(share.buffer.bytes, i + 1, i, 0);
		share_post(&share, IBV_WR_RDMA_WRITE, 0, share.remote.length);
		succeed(&share);
	}
	barrier(self);
	for (size_t i = 0; !self->initiator && i < ARRAY_SIZE(regions); i++) {
		pattern_check(regions[i]->addr, i + 1, i, 0);
		check_ok(stpdv_close_region(regions[i]));
	}
	share_close(&share);
}

static struct stpdv_region *reopen(struct endpoint *self, const char *name, size_t length)
{
	return region_create(self->pd, (struct stpdv_region_init_attr){
					       .name = name, .directory = ".", .length = length });
}

SCENARIO(regions, flushed_bytes_are_in_the_file)
{
	struct stpdv_region_init_attr attr = { .name = "flushed",
					       .directory = ".",
					       .length = SIZE };
	struct share share = share_open(self, attr);
	uint64_t seed = new_seed(self);
	uint8_t *file;

	if (self->initiator) {
		check(share.remote.flags & STPDV_REMOTE_DURABLE);
		pattern_fill(share.buffer.bytes, SIZE, seed, 0);
		share_post(&share, IBV_WR_RDMA_WRITE, 0, SIZE - 7);
		share_post_flush(&share, (struct stpdv_flush_wr){});
		share_post(&share, IBV_WR_RDMA_WRITE, SIZE - 7, 7);
		share_post_flush(&share, (struct stpdv_flush_wr){ .remote_addr = share.remote.addr +
										 SIZE - 7,
								  .length = 7,
								  .flags = STPDV_FLUSH_RANGE });
		for (int i = 0; i < 2; i++) {
			expect_send(share.connection, IBV_WC_SUCCESS);
			check_equal(expect_send(share.connection, IBV_WC_SUCCESS).opcode,
				    STPDV_WC_FLUSH);
		}
		file = read_file(attr.name, SIZE);
		pattern_check(file, SIZE, seed, 0);
		free(file);
		check_refused(reopen(self, attr.name, 0), EBUSY);
	}
	share_close(&share);
	if (!self->initiator)
		check_ok(unlink(attr.name));
}

/* As a program that was built with rdma-core 45 or later sees the end of the struct. */
#define WITH_FLUSH (1 << 11)
typedef void flush_builder(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, size_t length,
			   uint8_t type, uint8_t scope);

static bool library_has_flush(struct endpoint *self, struct ibv_cq *cq)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RC,
		.send_cq = cq,
		.recv_cq = cq,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = self->pd,
		.send_ops_flags = WITH_FLUSH,
	};
	struct ibv_qp *qp = ibv_create_qp_ex(self->context, &attr);

	check(qp ? !ibv_destroy_qp(qp) : errno == EOPNOTSUPP);
	return qp;
}

static int build_flush(struct share *share, uint8_t type, uint8_t scope)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(share->connection->qp);
	flush_builder *builder;

	memcpy(&builder, (char *)qp + offsetof(struct ibv_qp_ex, wr_atomic_write) + sizeof(builder),
	       sizeof(builder));
	ibv_wr_start(qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	builder(qp, share->remote.rkey, share->remote.addr, SIZE + 1, type, scope);
	return ibv_wr_complete(qp);
}

SCENARIO(region_rules, the_librarys_flush_works_or_is_refused)
{
	struct share share =
		share_open(self, (struct stpdv_region_init_attr){
					 .name = "built", .directory = ".", .length = SIZE });
	struct ibv_cq *cq = share.connection->sends.cq;

	if (self->initiator && library_has_flush(self, cq)) {
		struct ibv_wc wc;

		check_equal(build_flush(&share, 4, 0), EINVAL);
		check_ok(build_flush(&share, 2, 1));
		wc = await_completion(cq);
		check(!wc.status && wc.opcode == STPDV_WC_FLUSH);
		check_ok(build_flush(&share, 2, 0));
		check_equal(await_completion(cq).status, IBV_WC_REM_ACCESS_ERR);
		puts("ibv_wr_flush works");
	} else if (self->initiator) {
		puts("this libibverbs has no ibv_wr_flush, which is refused");
	}
	share_close(&share);
}

static void fill_and_die(struct endpoint *self)
{
	struct endpoint own = { .gid_index = self->gid_index };
	struct stpdv_region *region;

	endpoint_open_device(&own);
	region = reopen(&own, "survivor", SIZE);
	check(region);
	pattern_fill(region->addr, SIZE, 1, 0);
	raise(SIGKILL);
}

SCENARIO(region_rules, a_file_outlives_its_process)
{
	struct stpdv_region *region;

	if (self->initiator)
		return;
	check_refused(reopen(self, "survivor", 0), ENOENT);
	check_equal(child_wait(child_start(self, fill_and_die)), -SIGKILL);
	check_refused(reopen(self, "survivor", SIZE - 1), EINVAL);
	for (size_t length = 0; length <= 2 * SIZE; length += 2 * SIZE) {
		region = reopen(self, "survivor", length);
		check(region);
		check_equal(region->length, length ? length : SIZE);
		pattern_check(region->addr, SIZE, length + 1, 0);
		pattern_fill(region->addr, SIZE, 2 * SIZE + 1, 0);
		check_ok(stpdv_close_region(region));
	}
	check_ok(unlink("survivor"));
}

SCENARIO(region_rules, closing_the_device_closes_its_regions)
{
	for (uint64_t seed = 0; !self->initiator && seed < 2; seed++) {
		struct endpoint own = { .gid_index = self->gid_index };
		struct stpdv_region *region;

		endpoint_open_device(&own);
		region = reopen(&own, "left open", KIB);
		check(region);
		check_equal(ibv_dealloc_pd(own.pd), EBUSY);
		if (seed)
			pattern_check(region->addr, KIB, 0, 0);
		pattern_fill(region->addr, KIB, seed, 0);
		check_ok(stpdv_close_region(region_create(own.pd, in_memory)));
		check_ok(ibv_close_device(own.context));
	}
}

/* The harness looks at both processes while they share a file and a region in memory. */
SCENARIO(driven, regions_at_rest)
{
	struct stpdv_region_init_attr attr = { .name = "in-memory", .length = LONG_MESSAGE };
	struct share shares[2];

	shares[0] = share_open(self, attr);
	attr.name = "on-disk";
	attr.directory = ".";
	shares[1] = share_open(self, attr);
	pause_for_harness("");
	for (size_t i = 0; i < ARRAY_SIZE(shares); i++) {
		if (!self->initiator)
			blank_check(shares[i].own->addr, attr.length, "a region");
		share_close(&shares[i]);
	}
}

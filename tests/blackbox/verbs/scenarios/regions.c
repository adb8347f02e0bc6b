// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The kinds of memory region and domain, and memory that is not there. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../scenario.h"

#define AREA (512 * KIB)

static uint8_t *map_area(int protection)
{
	uint8_t *area = mmap(NULL, AREA, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(area != MAP_FAILED);
	return area;
}

/* The target names a place, and checks that the initiator's WRITE lands at `bytes`. */
static void write_to(struct lane *lane, uint64_t address, uint32_t key, const uint8_t *bytes)
{
	struct endpoint *self = lane->connection->endpoint;
	uint64_t place[] = { address, key };

	exchange(self, place, place, sizeof(place));
	lane->remote = (struct remote){ place[0], place[1] };
	if (self->initiator)
		lane_run(lane, IBV_WR_RDMA_WRITE, lane->buffer.length, IBV_WC_SUCCESS);
	barrier(self);
	if (!self->initiator)
		pattern_check(bytes, lane->buffer.length, lane->seed, 0);
}

SCENARIO(reliable, iova_and_reregistration)
{
	const uint64_t iova = 0x7000000000000000;
	struct lane lane = lane_open(self, LONG_MESSAGE, NULL);
	uint8_t *first = map_area(PROT_READ | PROT_WRITE),
		*second = map_area(PROT_READ | PROT_WRITE);
	struct ibv_pd *other_pd = ibv_alloc_pd(self->context);
	struct ibv_mr *mr = ibv_reg_mr_iova(self->pd, first, AREA, iova, FULL_ACCESS);

	check(mr && other_pd);
	write_to(&lane, iova + 5, mr->rkey, first + 5);

	check_ok(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD | IBV_REREG_MR_CHANGE_ACCESS, other_pd,
			      NULL, 0, 0));
	check_equal(ibv_dealloc_pd(other_pd), EBUSY);
	check_ok(ibv_rereg_mr(mr, IBV_REREG_MR_FLAGS_SUPPORTED, self->pd, second, AREA,
			      FULL_ACCESS));
	check_ok(ibv_dealloc_pd(other_pd));
	write_to(&lane, (uintptr_t)second, mr->rkey, second);

	check_ok(ibv_dereg_mr(mr));
	check(!munmap(first, AREA) && !munmap(second, AREA));
	lane_close(&lane);
}

/* For valgrind, which must see each byte that arrives become defined. */
SCENARIO(driven, uninitialised_destination)
{
	struct lane lane = lane_open(self, 8 * MIB, NULL);

	for (int i = 0; i < 3; i++) {
		uint8_t *fresh = malloc(lane.buffer.length);
		struct ibv_mr *mr = ibv_reg_mr(self->pd, fresh, lane.buffer.length, FULL_ACCESS);

		check(mr);
		write_to(&lane, (uintptr_t)fresh, mr->rkey, fresh);
		check_ok(ibv_dereg_mr(mr));
		free(fresh);
	}
	lane_close(&lane);
}

static bool is_resident(uint8_t *page)
{
	unsigned char state;

	check(!mincore(page, 1, &state));
	return state & 1;
}

static int prefetch(struct ibv_pd *pd, const uint8_t *page, uint32_t key)
{
	return ibv_advise_mr(pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, IBV_ADVISE_MR_FLAG_FLUSH,
			     &(struct ibv_sge){ (uintptr_t)page, 1, key }, 1);
}

static void use_on_demand_regions(struct endpoint *self, unsigned int access)
{
	struct lane lane = lane_open(self, LONG_MESSAGE, NULL);
	struct ibv_mr *everything = ibv_reg_mr(self->pd, NULL, SIZE_MAX, access);
	uint8_t *area = map_area(PROT_NONE);
	struct ibv_mr *mr = ibv_reg_mr(self->pd, area, AREA, access);

	check(mr && everything);
	check_equal(prefetch(self->pd, area, mr->lkey), EFAULT);
	check(!mprotect(area, AREA, PROT_READ | PROT_WRITE) && !is_resident(area));
	check_ok(prefetch(self->pd, area, mr->lkey));
	check(is_resident(area));
	check_equal(prefetch(self->pd, area + AREA, mr->lkey), EFAULT);
	write_to(&lane, (uintptr_t)area, mr->rkey, area);
	write_to(&lane, (uintptr_t)area + 1, everything->rkey, area + 1);

	check_ok(ibv_dereg_mr(mr));
	check_ok(ibv_dereg_mr(everything));
	check(!munmap(area, AREA));
	lane_close(&lane);
}

SCENARIO(reliable, on_demand)
{
	const unsigned int access = FULL_ACCESS | IBV_ACCESS_ON_DEMAND;

	if (self->pins_memory)
		check_refused(ibv_reg_mr(self->pd, self, sizeof(*self), access), EOPNOTSUPP);
	else
		use_on_demand_regions(self, access);
}

SCENARIO(reliable, parent_domain)
{
	struct ibv_td *td = ibv_alloc_td(self->context, &(struct ibv_td_init_attr){});
	struct ibv_pd *parent = ibv_alloc_parent_domain(
		self->context, &(struct ibv_parent_domain_init_attr){ .pd = self->pd, .td = td });
	struct buffer plain = buffer_create(self, LONG_MESSAGE);
	struct lane lane;

	check(td && parent);
	check_refused(ibv_alloc_parent_domain(self->context,
					      &(struct ibv_parent_domain_init_attr){
						      .pd = self->pd, .comp_mask = 1 << 30 }),
		      EOPNOTSUPP);
	lane = lane_open(self, LONG_MESSAGE, &(struct connection_options){ .pd = parent });
	write_to(&lane, (uintptr_t)plain.bytes, plain.mr->rkey, plain.bytes);
	check_equal(ibv_dealloc_pd(parent), EBUSY);
	check_equal(ibv_dealloc_td(td), EBUSY);
	lane_close(&lane);
	buffer_destroy(&plain);
	check_ok(ibv_dealloc_pd(parent));
	check_ok(ibv_dealloc_td(td));
}

SCENARIO(single, registering_missing_memory)
{
	uint8_t *area = map_area(PROT_READ);
	struct ibv_mr *mr = ibv_reg_mr(self->pd, area, AREA, IBV_ACCESS_REMOTE_READ);

	check(mr);
	check_ok(ibv_dereg_mr(mr));
	check_refused(ibv_reg_mr(self->pd, area, AREA, IBV_ACCESS_LOCAL_WRITE), EFAULT);
	check(!munmap(area + AREA / 2, getpagesize()));
	check_refused(ibv_reg_mr(self->pd, area, AREA, 0), EFAULT);
	check(!munmap(area, AREA));
}

struct loss {
	enum ibv_wr_opcode opcode;
	bool at_target;
	enum ibv_wc_status status; /* at the initiator */
};

/*
 * The range stays reserved, or the device's own memory might come to lie in it. A device that has
 * pinned the old pages goes on using them.
 */
static void run_on_lost_memory(struct endpoint *self, const struct loss *loss, size_t length)
{
	struct connection *connection = connection_open(self, NULL);
	struct buffer area = { map_area(PROT_READ | PROT_WRITE), AREA, NULL };
	struct remote remote;

	printf("opcode %d, %zu bytes, at_target %d\n", loss->opcode, length, loss->at_target);
	area.mr = ibv_reg_mr(self->pd, area.bytes, AREA, FULL_ACCESS);
	check(area.mr);
	if (self->initiator != loss->at_target)
		check(mmap(area.bytes, AREA, PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1,
			   0) == area.bytes);
	post_receive(connection, buffer_sge(&area, 0, length));
	remote = buffer_exchange(self, &area);
	if (self->initiator) {
		post(connection, loss->opcode, buffer_sge(&area, 0, length), remote);
		expect_send(connection, self->pins_memory ? IBV_WC_SUCCESS : loss->status);
	} else if (self->pins_memory) {
		if (loss->opcode == IBV_WR_SEND)
			expect_receive(connection, IBV_WC_SUCCESS);
	} else if (loss->status == IBV_WC_REM_OP_ERR) {
		expect_receive(connection, IBV_WC_LOC_PROT_ERR);
	} else if (loss->at_target) {
		expect_async_event(self, IBV_EVENT_QP_ACCESS_ERR, connection->qp);
	}
	barrier(self);
	connection_move(connection, IBV_QPS_RESET);
	connection_close(connection);
	check_ok(ibv_dereg_mr(area.mr));
	check(!munmap(area.bytes, AREA));
}

SCENARIO(lossless, memory_lost_since_registration)
{
	static const struct loss losses[] = {
		{ IBV_WR_SEND, false, IBV_WC_LOC_PROT_ERR },
		{ IBV_WR_RDMA_WRITE, false, IBV_WC_LOC_PROT_ERR },
		{ IBV_WR_RDMA_READ, false, IBV_WC_LOC_PROT_ERR },
		{ IBV_WR_SEND, true, IBV_WC_REM_OP_ERR },
		{ IBV_WR_RDMA_WRITE, true, IBV_WC_REM_ACCESS_ERR },
		{ IBV_WR_RDMA_READ, true, IBV_WC_REM_ACCESS_ERR },
	};

	for (size_t i = 0; i < ARRAY_SIZE(losses); i++) {
		run_on_lost_memory(self, &losses[i], SHORT_MESSAGE);
		run_on_lost_memory(self, &losses[i], LONG_MESSAGE);
	}
}

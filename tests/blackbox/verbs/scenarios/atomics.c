// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Fetch-and-add, compare-and-swap and ATOMIC WRITE. */
#include <sched.h>

#include "../scenario.h"

#define WORD	  sizeof(uint64_t)
#define RIVAL_QPS 4
#define ROUNDS	  32

/* Buffers lie at odd addresses. */
static uint64_t aligned(uint64_t address)
{
	return (address + WORD - 1) & -WORD;
}

static uint64_t *word_in(const struct lane *lane)
{
	return (uint64_t *)aligned((uintptr_t)lane->buffer.bytes);
}

/* The original value lands in `lane`'s word. */
static void post_atomic(struct lane *lane, struct remote word, enum ibv_wr_opcode opcode,
			uint64_t compare_or_add, uint64_t swap)
{
	struct ibv_sge sge = { (uintptr_t)word_in(lane), WORD, lane->buffer.mr->lkey };

	post_request(lane->connection, &(struct ibv_send_wr){
					       .opcode = opcode,
					       .sg_list = &sge,
					       .num_sge = 1,
					       .wr.atomic = { aligned(word.address), compare_or_add,
							      swap, word.rkey },
				       });
}

static uint64_t run_atomic(struct lane *lane, enum ibv_wr_opcode opcode, uint64_t compare_or_add,
			   uint64_t swap)
{
	bool adds = opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
	struct ibv_wc wc;

	post_atomic(lane, lane->remote, opcode, compare_or_add, swap);
	wc = expect_send(lane->connection, IBV_WC_SUCCESS);
	check_equal(wc.opcode, adds ? IBV_WC_FETCH_ADD : IBV_WC_COMP_SWAP);
	check_equal(wc.byte_len, WORD);
	return *word_in(lane);
}

static void write_atomically(struct lane *lane, uint64_t value)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(lane->qp);

	ibv_wr_start(qp);
	qp->wr_id = lane->connection->sends.posted++;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_atomic_write(qp, lane->remote.rkey, aligned(lane->remote.address), &value);
	check_ok(ibv_wr_complete(qp));
	check_equal(expect_send(lane->connection, IBV_WC_SUCCESS).opcode, IBV_WC_ATOMIC_WRITE);
}

SCENARIO(reliable, atomic_values)
{
	const uint64_t first = 0x01020304ffffffff, last = 0x1122334455667788;
	struct lane lane =
		lane_open(self, 2 * WORD, &(struct connection_options){ .builders = true });

	if (self->initiator) {
		write_atomically(&lane, first);
		check_equal(run_atomic(&lane, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 0), first);
		check_equal(run_atomic(&lane, IBV_WR_ATOMIC_CMP_AND_SWP, first, 7), first + 1);
		check_equal(run_atomic(&lane, IBV_WR_ATOMIC_CMP_AND_SWP, first + 1, last),
			    first + 1);
	}
	barrier(self);
	if (!self->initiator)
		check_equal(*word_in(&lane), last);
	lane_close(&lane);
}

/* Each addition must see a count of its own. */
static void add_over_every_qp(struct lane *lanes)
{
	bool seen[RIVAL_QPS * ROUNDS] = {};

	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < RIVAL_QPS; i++)
			post_atomic(&lanes[i], lanes->remote, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 0);
		for (int i = 0; i < RIVAL_QPS; i++) {
			uint32_t count;

			expect_send(lanes[i].connection, IBV_WC_SUCCESS);
			count = (uint32_t)*word_in(&lanes[i]);
			check(count < ARRAY_SIZE(seen) && !seen[count]);
			seen[count] = true;
		}
	}
}

/* Adds to the word's upper half until the peer has done with its lower. */
static void add_with_the_processor(uint64_t *word)
{
	time_t deadline = new_deadline();
	uint32_t additions = 1;

	for (;
	     (uint32_t)__atomic_add_fetch(word, 1ULL << 32, __ATOMIC_RELAXED) < RIVAL_QPS * ROUNDS;
	     additions++) {
		check_deadline(deadline, "the peer's additions");
		if (!(additions % 64))
			sched_yield();
	}
	check_equal(*word, (uint64_t)additions << 32 | RIVAL_QPS * ROUNDS);
}

SCENARIO(reliable, atomic_rivals)
{
	struct lane lanes[RIVAL_QPS];

	for (int i = 0; i < RIVAL_QPS; i++)
		lanes[i] = lane_open(self, 2 * WORD, NULL);
	*word_in(lanes) = 0;
	barrier(self);
	if (self->initiator)
		add_over_every_qp(lanes);
	else
		add_with_the_processor(word_in(lanes));
	for (int i = 0; i < RIVAL_QPS; i++)
		lane_close(&lanes[i]);
}

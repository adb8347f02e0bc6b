// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "blocks.h"

#include <errno.h>

#include "libstp/engine/wire/hello.h"
#include "utils/stpd/base/random.h"
#include "utils/stpd/base/store.h"

#define NUM_BLOCKS ((STP_24_BITS + 1) >> STP_QPN_BLOCK_SHIFT)

/* The first block holds QP0 and QP1, and the last the multicast QP. */
#define LAST_DEALT_BLOCK (NUM_BLOCKS - 2)

/* Each costs every packet a comparison. */
#define MAX_FURTHER_BLOCKS 256

#define BTH_QPN_WORD 4
#define AT_MAD	     (STP_BTH_SIZE + STP_DETH_SIZE)

static struct blocks {
	u32 base; /* a slot's first block is base + slot */
	u32 last_dealt;
	u16 further_slot[NUM_BLOCKS];
} * blocks;

static u32 num_further;

void blocks_init(void)
{
	blocks = store_memory(STORE_BLOCKS, sizeof(*blocks));
	if (!blocks->last_dealt) {
		blocks->base = random_number() % (LAST_DEALT_BLOCK - STP_MAX_CONTEXTS + 1);
		blocks->last_dealt = blocks->base + STP_MAX_CONTEXTS;
	}
	for (u32 block = 0; block < NUM_BLOCKS; block++)
		num_further += blocks->further_slot[block] != 0;
}

u32 blocks_first(u32 slot)
{
	return blocks->base + slot;
}

static u32 slot_of_block(u32 block)
{
	if (blocks->further_slot[block] || block - blocks->base > STP_MAX_CONTEXTS)
		return blocks->further_slot[block];
	return block - blocks->base;
}

u32 blocks_slot_of(u32 qpn)
{
	return qpn <= STP_24_BITS ? slot_of_block(qpn >> STP_QPN_BLOCK_SHIFT) : 0;
}

int blocks_add(u32 slot)
{
	u32 owned = 0;

	for (u32 block = 0; block < NUM_BLOCKS; block++)
		owned += slot_of_block(block) == slot;
	if (owned >= STP_MAX_BLOCKS_PER_CONTEXT || num_further == MAX_FURTHER_BLOCKS)
		return -ENOSPC;

	do
		blocks->last_dealt = blocks->last_dealt % LAST_DEALT_BLOCK + 1;
	while (slot_of_block(blocks->last_dealt));
	blocks->further_slot[blocks->last_dealt] = slot;
	num_further++;
	return (int)blocks->last_dealt;
}

int blocks_restore(u32 slot, u32 block)
{
	if (!block || block > LAST_DEALT_BLOCK)
		return -EINVAL;
	if (slot_of_block(block) == slot)
		return 0;
	if (blocks->further_slot[block] || num_further == MAX_FURTHER_BLOCKS)
		return -ENOSPC;
	blocks->further_slot[block] = slot;
	num_further++;
	return 0;
}

void blocks_take_back(u32 block)
{
	blocks->further_slot[block] = 0;
	num_further--;
}

bool blocks_release(u32 slot)
{
	u32 before = num_further;

	for (u32 block = 0; block < NUM_BLOCKS; block++) {
		if (blocks->further_slot[block] == slot)
			blocks_take_back(block);
	}
	return num_further != before;
}

static void emit(struct sock_fprog *program, u16 code, u32 operand)
{
	program->filter[program->len++] = (struct sock_filter)BPF_STMT(code, operand);
}

static void emit_return_if(struct sock_fprog *program, u16 test, u32 operand, bool holds, u32 slot)
{
	program->filter[program->len++] =
		(struct sock_filter)BPF_JUMP(BPF_JMP | test | BPF_K, operand, !holds, holds);
	emit(program, BPF_RET | BPF_K, slot);
}

/*
 * Leaves the number of the QP that a packet is for in the accumulator. A Hello to QP1 is for the QP
 * that it names: N contexts send N * N of them, and stpd has no more of the processor than any one.
 */
static void emit_load_qpn(struct sock_fprog *program)
{
	struct sock_filter *branch;

	emit(program, BPF_LD | BPF_W | BPF_ABS, BTH_QPN_WORD);
	emit(program, BPF_ALU | BPF_AND | BPF_K, STP_24_BITS);
	branch = &program->filter[program->len];
	emit(program, BPF_JMP | BPF_JEQ | BPF_K, STP_GSI_QPN);
	emit(program, BPF_LD | BPF_W | BPF_ABS, AT_MAD);
	emit_return_if(program, BPF_JEQ, STP_HELLO_IDENTITY, false, 0);
	emit(program, BPF_LD | BPF_H | BPF_ABS, AT_MAD + STP_HELLO_AT_FLAGS);
	emit_return_if(program, BPF_JSET, STP_HELLO_OF_HOST, true, 0);
	emit(program, BPF_LD | BPF_W | BPF_ABS, AT_MAD + STP_HELLO_AT_DEST_QPN);
	emit(program, BPF_ALU | BPF_AND | BPF_K, STP_24_BITS);
	branch->jf = &program->filter[program->len] - (branch + 1);
}

/* The kernel would spread an index beyond the group over all members, so none is returned. */
struct sock_fprog blocks_steering(u32 members)
{
	static struct sock_filter code[2 * MAX_FURTHER_BLOCKS + 32];
	struct sock_fprog program = { 0, code };

	emit(&program, BPF_LD | BPF_W | BPF_LEN, 0);
	emit_return_if(&program, BPF_JGE, STP_BTH_SIZE, false, 0);
	emit_load_qpn(&program);
	emit(&program, BPF_ALU | BPF_RSH | BPF_K, STP_QPN_BLOCK_SHIFT);
	for (u32 block = 0; block < NUM_BLOCKS; block++) {
		if (blocks->further_slot[block] && blocks->further_slot[block] < members)
			emit_return_if(&program, BPF_JEQ, block, true, blocks->further_slot[block]);
	}
	emit(&program, BPF_ALU | BPF_SUB | BPF_K, blocks->base);
	emit_return_if(&program, BPF_JGE, members, true, 0);
	emit(&program, BPF_RET | BPF_A, 0);
	return program;
}

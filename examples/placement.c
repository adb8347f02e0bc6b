// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Directed placement, with iSCSI-style data units. The initiator asks for several reads at once.
 * The target, which uses only plain verbs, answers with all their pieces shuffled.
 *
 *   example-placement target ADDRESS PORT
 *   example-placement initiator ADDRESS PORT
 */
#include <endian.h>
#include <err.h>
#include <rdma/rdma_verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/link.h"

#define READS		  4
#define READ_LENGTH	  (256 * 1024)
#define PIECE_LENGTH	  10007
#define PIECES_PER_READ	  ((READ_LENGTH + PIECE_LENGTH - 1) / PIECE_LENGTH)
#define PIECES		  (READS * PIECES_PER_READ)
#define UNITS_PER_MESSAGE 9
#define FIRST_TAG	  0x1000

enum opcode {
	COMMAND = 0x01,
	DATA_IN = 0x25,
};

struct header {
	uint8_t opcode;
	uint8_t flags[3];
	__be32 length;
	__be32 offset;
	__be32 unused;
	__be32 tag;
	uint8_t rest[28];
};

#define FIELD(name)                                                                \
	{                                                                          \
		offsetof(struct header, name), sizeof(((struct header *)0)->name), \
			STPDV_BIG_ENDIAN                                           \
	}

static const struct stpdv_placement_attr format = {
	.header_length = sizeof(struct header),
	.tag = FIELD(tag),
	.offset = FIELD(offset),
	.length = FIELD(length),
	.opcode = FIELD(opcode),
	.opcode_mask = 0x3f,
	.opcode_value = DATA_IN,
};

/* All that either end registers. */
static struct {
	struct header commands[READS];
	uint8_t message[UNITS_PER_MESSAGE * (sizeof(struct header) + PIECE_LENGTH)];
	_Alignas(struct stpdv_unit)
		uint8_t headers[UNITS_PER_MESSAGE * STPDV_UNIT_SPACE(sizeof(struct header))];
	uint8_t data[READS][READ_LENGTH];
} memory;

static struct ibv_mr *register_memory(struct rdma_cm_id *id)
{
	struct ibv_mr *mr = rdma_reg_msgs(id, &memory, sizeof(memory));

	if (!mr)
		err(1, "cannot register memory");
	return mr;
}

static void send_and_wait(struct rdma_cm_id *id, struct ibv_mr *mr, void *bytes, size_t length)
{
	must(rdma_post_send(id, NULL, bytes, length, mr, 0), "rdma_post_send");
	link_await(id->send_cq);
}

static uint8_t disk_byte(uint32_t tag, uint32_t offset)
{
	return (tag + offset) % 251;
}

static size_t put_unit(uint8_t *to, unsigned int piece)
{
	uint32_t offset = piece / READS * PIECE_LENGTH;
	uint32_t length = READ_LENGTH - offset < PIECE_LENGTH ? READ_LENGTH - offset : PIECE_LENGTH;
	struct header header = { .opcode = DATA_IN,
				 .length = htobe32(length),
				 .offset = htobe32(offset),
				 .tag = memory.commands[piece % READS].tag };

	memcpy(to, &header, sizeof(header));
	for (uint32_t i = 0; i < length; i++)
		to[sizeof(header) + i] = disk_byte(be32toh(header.tag), offset + i);
	return sizeof(header) + length;
}

static void run_target(const char *address, const char *port)
{
	struct rdma_cm_id *listener = link_listen(address, port), *id = link_from_client(listener);
	struct ibv_mr *mr = register_memory(id);
	size_t length = 0;

	must(rdma_post_recv(id, NULL, memory.commands, sizeof(memory.commands), mr),
	     "rdma_post_recv");
	must(rdma_accept(id, NULL), "rdma_accept");
	link_await(id->recv_cq);
	for (unsigned int sent = 1; sent <= PIECES; sent++) {
		/* 47 has no factor in common with PIECES, so each piece has its turn. */
		length += put_unit(memory.message + length, sent * 47 % PIECES);
		if (sent % UNITS_PER_MESSAGE && sent < PIECES)
			continue;
		send_and_wait(id, mr, memory.message, length);
		length = 0;
	}
	rdma_dereg_mr(mr);
	link_close(id);
	rdma_destroy_ep(listener);
}

/* Each unit's payload is already in place. Returns how many bytes that makes. */
static size_t take_headers(size_t length)
{
	const struct stpdv_unit *unit;
	size_t placed = 0;

	for (size_t at = 0; at < length; at += STPDV_UNIT_SPACE(unit->length)) {
		unit = (const struct stpdv_unit *)(memory.headers + at);
		if (unit->status != STPDV_UNIT_PLACED)
			errx(1, "a unit has status %u", unit->status);
		placed += be32toh(((const struct header *)(unit + 1))->length);
	}
	return placed;
}

static void run_initiator(const char *address, const char *port)
{
	struct rdma_cm_id *id = link_to_server(address, port);
	struct ibv_mr *mr = register_memory(id);

	must(stpdv_set_placement(id->qp, &format, sizeof(format)), "stpdv_set_placement");
	must(rdma_connect(id, NULL), "rdma_connect");
	for (uint32_t i = 0; i < READS; i++) {
		struct ibv_sge buffer = { (uintptr_t)memory.data[i], READ_LENGTH, mr->lkey };

		must(stpdv_post_tag(id->qp, FIRST_TAG + i, &buffer, 1), "stpdv_post_tag");
		memory.commands[i] =
			(struct header){ .opcode = COMMAND, .tag = htobe32(FIRST_TAG + i) };
	}
	send_and_wait(id, mr, memory.commands, sizeof(memory.commands));
	for (size_t placed = 0; placed < sizeof(memory.data);) {
		must(rdma_post_recv(id, NULL, memory.headers, sizeof(memory.headers), mr),
		     "rdma_post_recv");
		placed += take_headers(link_await(id->recv_cq).byte_len);
	}
	for (uint32_t i = 0; i < READS; i++) {
		must(stpdv_withdraw_tag(id->qp, FIRST_TAG + i), "stpdv_withdraw_tag");
		for (uint32_t offset = 0; offset < READ_LENGTH; offset++)
			if (memory.data[i][offset] != disk_byte(FIRST_TAG + i, offset))
				errx(1, "byte %u of read %u is wrong", offset, i);
	}
	printf("%d reads of %d bytes are right\n", READS, READ_LENGTH);
	rdma_dereg_mr(mr);
	link_close(id);
}

int main(int argc, char **argv)
{
	if (argc == 4 && !strcmp(argv[1], "target"))
		run_target(argv[2], argv[3]);
	else if (argc == 4 && !strcmp(argv[1], "initiator"))
		run_initiator(argv[2], argv[3]);
	else
		errx(2, "usage: example-placement target|initiator ADDRESS PORT");
	return 0;
}

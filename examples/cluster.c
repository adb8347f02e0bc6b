// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A barrier and a shared log in one persistent region. The keeper only holds the region and
 * accepts connections: the members do everything else with WRITE, READ, atomics and FLUSH.
 * The log is a file, so a later run appends to it.
 *
 *   example-cluster keep ADDRESS PORT MEMBERS DIRECTORY
 *   example-cluster join ADDRESS PORT NAME ROUNDS
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/link.h"

#define REGION_NAME "cluster-log"
#define MAX_MEMBERS 64
#define MAX_RECORDS 4096

struct record {
	char text[64];
};

struct board {
	uint64_t members;
	uint64_t arrivals; /* at the barrier, over all rounds */
	uint64_t tail;	   /* the next free record */
	struct record log[MAX_RECORDS];
};

static void keep(const char *address, const char *port, unsigned long members,
		 const char *directory)
{
	struct rdma_cm_id *listener = link_listen(address, port), *ids[MAX_MEMBERS];
	struct stpdv_region_init_attr attr = {
		.name = REGION_NAME,
		.directory = directory,
		.length = sizeof(struct board),
		.access =
			IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC,
	};
	struct stpdv_region *region;
	struct board *board;

	/* librdmacm puts every ID of a device into the same protection domain. */
	ids[0] = link_from_client(listener);
	region = stpdv_create_region(ids[0]->pd, &attr, sizeof(attr));
	if (!region)
		err(1, "%s/%s", directory, REGION_NAME);
	board = region->addr;
	board->members = members;
	board->arrivals = 0;

	for (unsigned long i = 0; i < members; i++) {
		struct ibv_recv_wr goodbye = { 0 }, *bad;

		if (i)
			ids[i] = link_from_client(listener);
		must(ibv_post_recv(ids[i]->qp, &goodbye, &bad), "ibv_post_recv");
		must(rdma_accept(ids[i], NULL), "rdma_accept");
	}
	for (unsigned long i = 0; i < members; i++)
		link_await(ids[i]->recv_cq);
	printf("the log has %" PRIu64 " records\n", board->tail);
	must(stpdv_close_region(region), "stpdv_close_region");
	for (unsigned long i = 0; i < members; i++)
		link_close(ids[i]);
	rdma_destroy_ep(listener);
}

/* A member has a copy of the board, and moves fields between the same places in the two. */
static struct board copy;
static struct rdma_cm_id *id;
static struct ibv_mr *mr;
static struct stpdv_remote_region remote;

static void perform(struct ibv_send_wr *wr)
{
	struct ibv_send_wr *bad;

	must(ibv_post_send(id->qp, wr, &bad), "ibv_post_send");
	link_await(id->send_cq);
}

static uint64_t remote_address(const void *field)
{
	return remote.addr + ((uintptr_t)field - (uintptr_t)&copy);
}

static void move(enum ibv_wr_opcode opcode, void *field, uint32_t length)
{
	struct ibv_sge sge = { (uintptr_t)field, length, mr->lkey };

	perform(&(struct ibv_send_wr){ .opcode = opcode,
				       .sg_list = &sge,
				       .num_sge = 1,
				       .wr.rdma = { remote_address(field), remote.rkey } });
}

static uint64_t fetch_and_add(uint64_t *field, uint64_t amount)
{
	struct ibv_sge sge = { (uintptr_t)field, sizeof(*field), mr->lkey };

	perform(&(struct ibv_send_wr){
		.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
		.sg_list = &sge,
		.num_sge = 1,
		.wr.atomic = { remote_address(field), amount, 0, remote.rkey } });
	return *field;
}

static void barrier(void)
{
	uint64_t everyone = (fetch_and_add(&copy.arrivals, 1) / copy.members + 1) * copy.members;

	while (fetch_and_add(&copy.arrivals, 0) < everyone)
		usleep(200);
}

/* On return the record is on the keeper's disk. */
static void append(const char *name, unsigned long round)
{
	struct stpdv_flush_wr flush = { .rkey = remote.rkey };
	uint64_t place = fetch_and_add(&copy.tail, 1);

	if (place >= MAX_RECORDS)
		errx(1, "the log is full");
	snprintf(copy.log[place].text, sizeof(struct record), "round %lu: %s", round, name);
	move(IBV_WR_RDMA_WRITE, &copy.log[place], sizeof(struct record));
	must(stpdv_post_flush(id->qp, &flush, sizeof(flush)), "stpdv_post_flush");
	link_await(id->send_cq);
}

static void join(const char *address, const char *port, const char *name, unsigned long rounds)
{
	id = link_to_server(address, port);
	mr = ibv_reg_mr(id->pd, &copy, sizeof(copy), IBV_ACCESS_LOCAL_WRITE);
	if (!mr)
		err(1, "ibv_reg_mr");
	must(rdma_connect(id, NULL), "rdma_connect");
	must(stpdv_open_region(id->qp, REGION_NAME, 10000, &remote, sizeof(remote)), REGION_NAME);
	move(IBV_WR_RDMA_READ, &copy.members, sizeof(copy.members));

	for (unsigned long round = 0; round < rounds; round++) {
		append(name, round);
		barrier();
	}
	move(IBV_WR_RDMA_READ, &copy, sizeof(copy));
	for (uint64_t i = 0; i < copy.tail && i < MAX_RECORDS; i++)
		printf("%.*s\n", (int)sizeof(struct record), copy.log[i].text);
	perform(&(struct ibv_send_wr){ .opcode = IBV_WR_SEND });
	must(ibv_dereg_mr(mr), "ibv_dereg_mr");
	link_close(id);
}

int main(int argc, char **argv)
{
	unsigned long members = argc == 6 ? strtoul(argv[4], NULL, 10) : 0;

	if (members && members <= MAX_MEMBERS && !strcmp(argv[1], "keep"))
		keep(argv[2], argv[3], members, argv[5]);
	else if (argc == 6 && !strcmp(argv[1], "join"))
		join(argv[2], argv[3], argv[4], strtoul(argv[5], NULL, 10));
	else
		errx(2, "usage: example-cluster keep ADDRESS PORT MEMBERS DIRECTORY\n"
			"       example-cluster join ADDRESS PORT NAME ROUNDS");
	return 0;
}

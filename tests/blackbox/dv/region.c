// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "region.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

struct stpdv_region *region_create(struct ibv_pd *pd, struct stpdv_region_init_attr attr)
{
	return stpdv_create_region(pd, &attr, sizeof(attr));
}

static void connect_and_open(struct share *share, struct endpoint *self, const char *name)
{
	share->connection = connection_open(self, &(struct connection_options){ .builders = true });
	if (self->initiator)
		check_ok(stpdv_open_region(share->connection->qp, name, TIMEOUT_MS, &share->remote,
					   sizeof(share->remote)));
	barrier(self);
}

struct share share_open(struct endpoint *self, struct stpdv_region_init_attr attr)
{
	struct share share = { .buffer = buffer_create(self, attr.length) };

	attr.access = attr.access ? attr.access : EVERY_RIGHT;
	if (!self->initiator) {
		share.own = region_create(self->pd, attr);
		check(share.own);
		memset(share.own->addr, BLANK, share.own->length);
	}
	connect_and_open(&share, self, attr.name);
	check_equal(share.own ? share.own->length : share.remote.length, attr.length);
	return share;
}

void share_reconnect(struct share *share, const char *name)
{
	struct endpoint *self = share->connection->endpoint;

	barrier(self);
	connection_close(share->connection);
	connect_and_open(share, self, name);
}

void share_close(struct share *share)
{
	barrier(share->connection->endpoint);
	connection_close(share->connection);
	if (share->own)
		check_ok(stpdv_close_region(share->own));
	buffer_destroy(&share->buffer);
}

struct remote share_at(const struct share *share, size_t offset)
{
	return (struct remote){ share->remote.addr + offset, share->remote.rkey };
}

void share_post(struct share *share, enum ibv_wr_opcode opcode, size_t offset, size_t length)
{
	post(share->connection, opcode, buffer_sge(&share->buffer, offset, length),
	     share_at(share, offset));
}

void share_post_atomic(struct share *share, enum ibv_wr_opcode opcode, size_t offset,
		       uint64_t compare_or_add, uint64_t swap)
{
	struct ibv_sge sge = buffer_sge(&share->buffer, 0, sizeof(uint64_t));
	struct ibv_send_wr request = {
		.opcode = opcode,
		.sg_list = &sge,
		.num_sge = 1,
		.wr.atomic = { share->remote.addr + offset, compare_or_add, swap,
			       share->remote.rkey },
	};

	post_request(share->connection, &request);
}

void share_post_flush(struct share *share, struct stpdv_flush_wr wr)
{
	struct work_queue *queue = &share->connection->sends;

	wr.rkey = share->remote.rkey;
	wr.send_flags = IBV_SEND_SIGNALED;
	wr.wr_id = queue->posted++;
	queue->length[wr.wr_id % QUEUE_DEPTH] = 0;
	check_ok(stpdv_post_flush(share->connection->qp, &wr, sizeof(wr)));
}

uint8_t *read_file(const char *name, size_t length)
{
	uint8_t *bytes = malloc(length + 1);
	int fd = open(name, O_RDONLY);

	check(bytes && fd >= 0);
	check_equal(read(fd, bytes, length + 1), length);
	close(fd);
	return bytes;
}

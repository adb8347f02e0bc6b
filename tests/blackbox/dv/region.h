/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A persistent region that the target owns and the initiator has opened. */
#ifndef DV_REGION_H
#define DV_REGION_H

#include <infiniband/stpdv.h>

#include "../verbs/scenario.h"

#define EVERY_RIGHT (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)
#define TIMEOUT_MS  30000

struct share {
	struct connection *connection;
	struct stpdv_region *own;	   /* at the target */
	struct stpdv_remote_region remote; /* at the initiator */
	struct buffer buffer;		   /* as long as the region */
};

struct stpdv_region *region_create(struct ibv_pd *pd, struct stpdv_region_init_attr attr);

/* Both processes call these. A new region is blank, and by default has every right. */
struct share share_open(struct endpoint *self, struct stpdv_region_init_attr attr);
void share_reconnect(struct share *share, const char *name);
void share_close(struct share *share);

struct remote share_at(const struct share *share, size_t offset);

/* Between the buffer and the region, at the same offset in both. */
void share_post(struct share *share, enum ibv_wr_opcode opcode, size_t offset, size_t length);

/* The result lands in the buffer's first word. */
void share_post_atomic(struct share *share, enum ibv_wr_opcode opcode, size_t offset,
		       uint64_t compare_or_add, uint64_t swap);

/* Fills in the key and wr_id. */
void share_post_flush(struct share *share, struct stpdv_flush_wr wr);

/* Reads the file itself, into memory that the caller frees. */
uint8_t *read_file(const char *name, size_t length);

#endif

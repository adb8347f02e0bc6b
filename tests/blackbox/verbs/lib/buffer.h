/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Registered memory at an odd address, between guard bytes that lie outside the region. */
#ifndef VERBS_BUFFER_H
#define VERBS_BUFFER_H

#include "endpoint.h"

#define FULL_ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)

struct buffer {
	uint8_t *bytes;
	size_t length;
	struct ibv_mr *mr; /* a scenario that deregisters it sets this to NULL */
};

/* Where a WRITE or READ is aimed. */
struct remote {
	uint64_t address;
	uint32_t rkey;
};

/* A new buffer is blank. */
struct buffer buffer_create(struct endpoint *self, size_t length);
struct buffer buffer_create_in(struct ibv_pd *pd, size_t length, unsigned int access);

/* Checks the guards. */
void buffer_destroy(struct buffer *buffer);

struct ibv_sge buffer_sge(const struct buffer *buffer, size_t offset, size_t length);

/* Both processes call it, and each learns where the other's buffer is. */
struct remote buffer_exchange(struct endpoint *self, const struct buffer *buffer);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* STP's direct verbs. Link with -lstp -libverbs. See stpdv(7). */
#ifndef INFINIBAND_STPDV_H
#define INFINIBAND_STPDV_H

#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* The device */

enum stpdv_host {
	STPDV_HOST_USER = 1,
	STPDV_HOST_KERNEL = 2,
};

enum stpdv_device_caps {
	STPDV_CAP_PERSISTENT_REGIONS = 1 << 0,
	STPDV_CAP_LONG_TRANSFERS = 1 << 1,
	STPDV_CAP_DIRECTED_PLACEMENT = 1 << 2,
};

struct stpdv_device_attr {
	uint64_t comp_mask;
	uint64_t caps; /* enum stpdv_device_caps */
	uint32_t host; /* enum stpdv_host */
	uint32_t reserved;
};

bool stpdv_is_supported(struct ibv_device *device);
int stpdv_query_device(struct ibv_context *context, struct stpdv_device_attr *attr, size_t inlen);

/* Persistent regions */

#define STPDV_MAX_REGION_NAME 128

/* The opcode of a FLUSH's completion: IBV_WC_FLUSH, where libibverbs has that. */
#define STPDV_WC_FLUSH ((enum ibv_wc_opcode)8)

enum stpdv_region_flags {
	STPDV_REGION_NO_MAPPING = 1 << 0,
};

struct stpdv_region_init_attr {
	uint64_t comp_mask;
	const char *name;
	const char *directory; /* of the file with that name; NULL for a region in memory */
	uint64_t length;       /* zero takes an existing file as it is */
	uint32_t access;       /* IBV_ACCESS_REMOTE_WRITE, _READ and _ATOMIC */
	uint32_t flags;	       /* enum stpdv_region_flags */
};

struct stpdv_region {
	struct ibv_pd *pd;
	void *addr;
	size_t length;
	uint32_t lkey;
	uint32_t rkey;
};

enum stpdv_remote_region_flags {
	STPDV_REMOTE_MAPPED = 1 << 0,
	STPDV_REMOTE_DURABLE = 1 << 1,
};

struct stpdv_remote_region {
	uint64_t comp_mask;
	uint64_t addr;
	uint64_t length;
	uint32_t rkey;
	uint32_t access;
	uint32_t flags; /* enum stpdv_remote_region_flags */
	uint32_t reserved;
};

enum stpdv_flush_flags {
	STPDV_FLUSH_RANGE = 1 << 0,   /* not the whole region */
	STPDV_FLUSH_VISIBLE = 1 << 1, /* not durable */
};

struct stpdv_flush_wr {
	uint64_t comp_mask;
	uint64_t wr_id;
	uint64_t remote_addr;
	uint64_t length;
	uint32_t rkey;
	uint32_t send_flags; /* enum ibv_send_flags */
	uint32_t flags;	     /* enum stpdv_flush_flags */
	uint32_t reserved;
};

struct stpdv_region *stpdv_create_region(struct ibv_pd *pd,
					 const struct stpdv_region_init_attr *attr, size_t inlen);
int stpdv_close_region(struct stpdv_region *region);
int stpdv_open_region(struct ibv_qp *qp, const char *name, int timeout_ms,
		      struct stpdv_remote_region *region, size_t inlen);
int stpdv_post_flush(struct ibv_qp *qp, const struct stpdv_flush_wr *wr, size_t inlen);

/* Long transfers */

#define STPDV_WC_LONG_RECV IBV_WC_DRIVER1

struct stpdv_long_wr {
	uint64_t comp_mask;
	uint64_t wr_id;
	uint64_t addr;
	uint64_t length;
	uint32_t window; /* the most bytes that are ready at once, or zero for the default */
	uint32_t reserved;
};

enum stpdv_long_flags {
	STPDV_LONG_BEGUN = 1 << 0,
};

struct stpdv_long_progress {
	uint64_t comp_mask;
	uint64_t length;
	uint64_t moved;
	uint32_t window;
	uint32_t flags; /* enum stpdv_long_flags */
};

int stpdv_post_long_send(struct ibv_qp *qp, const struct stpdv_long_wr *wr, size_t inlen);
int stpdv_post_long_recv(struct ibv_qp *qp, const struct stpdv_long_wr *wr, size_t inlen);
int stpdv_query_long(struct ibv_qp *qp, uint64_t wr_id, struct stpdv_long_progress *progress,
		     size_t inlen);
int stpdv_cancel_long(struct ibv_qp *qp, uint64_t wr_id);

/* The bytes that a long receive has taken, from its completion. */
#define STPDV_LONG_LENGTH(byte_len, imm_data) ((uint64_t)(imm_data) << 32 | (byte_len))

/* Directed placement */

#define STPDV_MAX_UNIT_HEADER 256
#define STPDV_MAX_TAGS	      16384

enum stpdv_byte_order {
	STPDV_BIG_ENDIAN,
	STPDV_LITTLE_ENDIAN,
};

/* An unsigned number in a unit's header. */
struct stpdv_field {
	uint16_t offset;
	uint8_t size;
	uint8_t byte_order; /* enum stpdv_byte_order */
};

struct stpdv_placement_attr {
	uint64_t comp_mask;
	uint32_t header_length;
	uint32_t alignment; /* payloads are padded to a multiple of it */
	struct stpdv_field tag;
	struct stpdv_field offset;
	struct stpdv_field length;
	/* Optional: a unit is placed only if (opcode & opcode_mask) == opcode_value. */
	struct stpdv_field opcode;
	uint32_t opcode_mask;
	uint32_t opcode_value;
};

enum stpdv_unit_status {
	STPDV_UNIT_PLACED,
	STPDV_UNIT_INLINE,
	STPDV_UNIT_UNKNOWN_TAG,
	STPDV_UNIT_OUT_OF_RANGE,
	STPDV_UNIT_BAD_BUFFER,
	STPDV_UNIT_WITHDRAWN,
	STPDV_UNIT_TRUNCATED,
};

/* A receive holds one of these for each unit, followed by the unit's header. */
struct stpdv_unit {
	uint32_t status; /* enum stpdv_unit_status */
	uint32_t length; /* of what follows */
};

/* The distance from one struct stpdv_unit to the next. */
#define STPDV_UNIT_SPACE(length) (sizeof(struct stpdv_unit) + (((size_t)(length) + 7) & ~(size_t)7))

int stpdv_set_placement(struct ibv_qp *qp, const struct stpdv_placement_attr *attr, size_t inlen);
int stpdv_post_tag(struct ibv_qp *qp, uint64_t tag, const struct ibv_sge *sg_list, int num_sge);
int stpdv_withdraw_tag(struct ibv_qp *qp, uint64_t tag);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif

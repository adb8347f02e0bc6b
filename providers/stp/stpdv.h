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

/* Long transfers */

/* Directed placement */

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif

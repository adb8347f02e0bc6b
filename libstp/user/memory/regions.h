/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Memory regions. In strict mode they count against RLIMIT_MEMLOCK, as if they were pinned. */
#ifndef STP_USER_MEMORY_REGIONS_H
#define STP_USER_MEMORY_REGIONS_H

#include "libstp/user/base/context.h"

/* These two need the context's lock. With a key other than zero, the first changes that region. */
int stp_regions_register(struct stp_context *context, struct stp_pd *pd,
			 const struct stp_region *region, u32 *key);
int stp_regions_deregister(struct stp_context *context, u32 key);
int stp_regions_check_whole(const struct stp_context *context, u32 key);

/* For a context that is closing, or that a child has inherited. */
void stp_regions_refund_all(struct stp_context *context);

#endif

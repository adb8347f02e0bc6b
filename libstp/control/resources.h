/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A context's objects and regions, as the `rdma` tool lists them. The tables lie behind the context
 * page in its memfd, unless a limit on the size of files leaves no room. Local peers can read them,
 * so they hold no key and no address. A reading may mix two moments.
 */
#ifndef STP_CONTROL_RESOURCES_H
#define STP_CONTROL_RESOURCES_H

#include "libstp/engine/verbs/keys.h"
#include "pages.h"

#define STP_MAX_OBJECTS	  (STP_MAX_PDS + STP_MAX_CQS + STP_MAX_SRQS + STP_MAX_QPS)
#define STP_MAX_KEY_SLOTS (1U << STP_KEY_INDEX_BITS)

enum stp_resource_kind {
	STP_RESOURCE_FREE,
	STP_RESOURCE_PD,
	STP_RESOURCE_CQ,
	STP_RESOURCE_SRQ,
	STP_RESOURCE_QP,
	STP_RESOURCE_MR,
};

/* Objects name each other by their places in the table. */
struct stp_object_entry {
	u32 kind; /* written last */
	u32 pd;	  /* of a QP or SRQ */
	union {
		u32 next_free;
		u32 cq_entries;
		struct {
			u32 entry; /* in the context page */
			u32 send_cq, recv_cq;
			u32 sq_psn, rq_psn; /* as of its last change of attributes */
		} qp;
	};
};

struct stp_region_entry {
	u32 kind; /* written last */
	u32 pd;
	u64 length;
};

struct stp_resources {
	u32 num_objects, num_regions; /* no entry beyond has ever been used */
	struct stp_object_entry objects[STP_MAX_OBJECTS];
	struct stp_region_entry regions[STP_MAX_KEY_SLOTS]; /* by the key's index */
};

/* A multiple of every size of page. */
#define STP_RESOURCES_OFFSET ((sizeof(struct stp_context_page) | 0xffff) + 1)
#define STP_RESOURCES_END    (STP_RESOURCES_OFFSET + sizeof(struct stp_resources))

/* Returns NULL if the memfd has no tables. Undo with munmap(). */
struct stp_resources *stp_resources_map(int page_fd, int protection);

#endif

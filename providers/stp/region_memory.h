/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The memory behind a persistent region, and its file if it has one. Errors are positive. */
#ifndef STP_PROVIDER_REGION_MEMORY_H
#define STP_PROVIDER_REGION_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

#include "stpdv.h"

struct stp_region_memory {
	void *bytes;
	size_t length;
	int memory;	  /* what `bytes` maps */
	int file;	  /* or -1; it holds the file's lock, and the child of a fork loses it */
	bool is_the_file; /* `memory` is the file itself, and not a copy */
};

/* The kernel cannot pin a file's pages, so it `needs_copy`, and writes that back itself. */
int stp_region_memory_open(struct stp_region_memory *memory,
			   const struct stpdv_region_init_attr *attr, bool needs_copy);

/* Puts a copy in the file's place, so that those who still map the file can change it no more. */
int stp_region_memory_detach(const struct stp_region_memory *memory);
void stp_region_memory_close(struct stp_region_memory *memory);

#endif

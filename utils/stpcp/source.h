/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A file that is being sent. */
#ifndef STPCP_SOURCE_H
#define STPCP_SOURCE_H

#include <stdbool.h>
#include <sys/stat.h>

struct source {
	int fd;
	struct stat status; /* as it was opened */
	int contents;	    /* `fd`; or a copy in memory, where its size is not its length */
	off_t length;
};

/* Returns NULL, or what is wrong. It must be closed in either case. */
const char *source_open(struct source *source, const char *path);
void source_close(struct source *source);

bool source_is_unchanged(const struct source *source);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A file that is being received. It has its name only once it is complete and on disk. */
#ifndef STPCP_STORE_H
#define STPCP_STORE_H

#include <stdbool.h>

#include "message.h"

struct store {
	int directory;
	int fd; /* or -1 */
	struct message offer;
	char interim_name[32]; /* empty while it has none */
	void *committed; /* a tree of the inode numbers of the earlier files, which none may replace
			  */
};

/* Each returns NULL, or what is wrong. */
const char *store_open(struct store *store, const struct message *offer);
const char *store_reserve(const struct store *store, uint64_t offset, uint64_t length);
const char *store_commit(struct store *store);

/* Whatever has not been committed is gone. */
void store_close(struct store *store);

/* After the sender's last file. */
void store_forget(struct store *store);

#endif

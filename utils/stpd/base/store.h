/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What passes from one stpd to the next. The store is a socket whose unread messages carry
 * descriptors: first some memory and the live counters, and then the UDP sockets. Each context
 * holds it, so none of those closes when stpd dies, and the first to come back hands it in.
 */
#ifndef STPD_BASE_STORE_H
#define STPD_BASE_STORE_H

#include "libstp/engine/base/base.h"
#include "libstp/os/fds.h"

#define STORE_SOCKETS_AT_ONCE 4

enum store_item {
	STORE_BLOCKS,
	STORE_DEBUG,
	STORE_GID_TABLES,
	STORE_GUEST_KEY,
	STORE_GUID,
	STORE_PMA,
	STORE_RAILS,
	STORE_ROSTER,
	STORE_UDP_DROPS,
	NUM_STORE_ITEMS
};

/* Goes on with an earlier stpd's store, and takes over `fd` if it returns true. */
bool store_inherit(int fd);

/* The files of live counters that were inherited, which are the caller's to keep. */
const struct stp_fds *store_inherited_counters(void);

/* Makes a new store, unless one was inherited. Failures are a negative errno. */
int store_create(u16 udp_port, const struct stp_fds *counters);
void store_close(void);

/* Returns -1 while there is none. */
int store_socket(void);

/* Memory that is as the last stpd left it, or zero. Ask once for each item. */
void *store_memory(enum store_item item, size_t size);

int store_add_sockets(const struct stp_fds *sockets);

/* Gives the next UDP sockets of any store, after a rewind. Returns false at the end. */
void store_rewind(int fd);
bool store_next_sockets(int fd, struct stp_fds *sockets);

#endif

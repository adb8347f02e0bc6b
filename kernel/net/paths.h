/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Routes: by the local link to the device's own addresses, and otherwise by a path over UDP. */
#ifndef STP_KERNEL_NET_PATHS_H
#define STP_KERNEL_NET_PATHS_H

#include <linux/hashtable.h>
#include <net/dst.h>

#include "libstp/engine/wire/icrc.h"
#include "libstp/engine/scheduled/pacing.h"

struct stp_dev;

/* The way from one of our addresses to one block of QP numbers at a peer. */
struct stp_path {
	struct stp_link link;
	struct hlist_node node;
	struct stp_dev *dev;
	struct sock *sk;
	struct stp_flow flow;
	int ifindex;
	u32 hash;
	u32 users;
	u64 idle_since;
	struct dst_entry *dst;
	u32 dst_cookie;
	struct stp_pacer pacer;
};

struct stp_paths {
	DECLARE_HASHTABLE(table, 10);
	u32 count;
	u32 salt;
	struct page_frag copies; /* where packets are built */
	u8 staging[U16_MAX];
};

int stp_paths_create(struct stp_dev *dev);
void stp_paths_destroy(struct stp_dev *dev);

/* Returns the IP route, which stays the path's, or NULL if there is none. */
struct dst_entry *stp_path_route(struct stp_path *path);

/* In transmit.c. */
extern const struct stp_link_ops stp_path_ops;

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The link beneath each peer: its flow of UDP datagrams, and the IP route that they take. */
#ifndef STP_KERNEL_NET_PATHS_H
#define STP_KERNEL_NET_PATHS_H

#include <net/dst.h>

#include "budget.h"
#include "libstp/engine/peer/peers.h"

#define STP_COPY_PAGES 16

struct stp_dev;

struct stp_path {
	struct stp_link link;
	struct stp_dev *dev;
	struct sock *sk;
	struct stp_budget *budget;
	struct stp_flow flow;
	u32 hash;
	struct dst_entry *dst;
	u32 dst_cookie;
	u32 dst_ifindex; /* what `dst` was looked up for */
};

/* What all the paths of a device share. */
struct stp_paths {
	u32 salt;
	u32 turn;				 /* among the copies */
	struct page_frag copies[STP_COPY_PAGES]; /* where datagrams are built */
	u8 staging[STP_MAX_STREAM_DATAGRAM];
};

int stp_paths_create(struct stp_dev *dev);

/* Once every path is closed. */
void stp_paths_destroy(struct stp_dev *dev);

/* Returns the IP route, which stays the path's, or NULL if there is none. */
struct dst_entry *stp_path_route(struct stp_path *path, u32 ifindex);

/* In transmit.c. */
extern const struct stp_link_ops stp_path_ops;

#endif

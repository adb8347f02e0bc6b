/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A device is one engine on one network interface, shared by all its users. Locks are taken in this
 * order: an object's own, then the runner (runner.h). No user memory is touched under the runner.
 */
#ifndef STP_KERNEL_BASE_DEVICE_H
#define STP_KERNEL_BASE_DEVICE_H

#include <linux/netdevice.h>
#include <rdma/ib_verbs.h>

#include "accounts.h"
#include "compat.h"
#include "gids.h"
#include "libstp/engine/abi/kernel_abi.h"
#include "libstp/engine/counters/pma.h"
#include "libstp/engine/peer/peers.h"
#include "libstp/engine/verbs/qp.h"
#include "runner.h"

#define STP_PORT 1

/* What its peers may be granted. The queue of received packets holds thrice as much. */
#define STP_RECEIVE_BUDGET SZ_4M

/* The device's PMA. */
struct stp_agent {
	struct mutex lock; /* taken before that of the accounts */
	struct stp_pma pma;
};

/* See net/pipeline.h. */
struct stp_pipeline {
	struct sk_buff_head queue;
	struct work_struct work;
	atomic_t refused; /* packets, since the runner last counted them */
};

struct stp_dev {
	struct ib_device ib;
	struct net_device *netdev;
	struct net *net;
	struct stp_sockets *sockets;
	struct list_head sockets_node;
	bool port_is_active;
	bool takes_taps;
	bool is_leaving;
	wait_queue_head_t saves; /* for a region to be saved, or else for the device to leave */
	struct stp_calls *calls;
	struct stp_gids gids;
	struct stp_counters counters; /* those of no account; stp_dev_read_totals() has all */
	struct stp_accounts accounts;
	struct stp_agent agent;
	struct stp_runner runner;
	struct stp_pipeline pipeline;
	const struct stp_peer_summaries *peer_summaries;

	/* The rest is the runner's. */
	struct stp_engine *engine;
	struct stp_peers *peers;
	struct stp_receiver *receiver;
	struct stp_paths *paths;
	struct stp_local *local;
	struct list_head qps;
	u32 first_qpn; /* of the first block that its numbers come from */
	u32 next_qpn;  /* counted from there */
};

/* Apart from the device, which must fit one kmalloc(). */
struct stp_hosted_engine {
	struct stp_dev *dev;
	struct stp_engine engine;
	struct stp_peers peers;
	struct stp_peer_summaries peer_summaries;
};

static inline struct stp_dev *to_stp_dev(struct ib_device *ib)
{
	return container_of(ib, struct stp_dev, ib);
}

static inline struct stp_dev *stp_dev_of(struct stp_engine *engine)
{
	return container_of(engine, struct stp_hosted_engine, engine)->dev;
}

/* That of a GID's interface. A VLAN may be narrower than the port. */
u32 stp_dev_link_mtu(const struct stp_dev *dev, int ifindex);

int stp_dev_create(const char *name, struct net_device *netdev);

/* Reports a change of the interface's state. Needs the RTNL. */
void stp_dev_follow_link(struct stp_dev *dev);

/* Flushes all work and ends all waits for files, ahead of the device's removal. */
void stp_dev_fail(struct stp_dev *dev);

#endif

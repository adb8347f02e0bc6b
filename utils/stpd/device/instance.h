/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The device as it is seen by the programs that chose one set of interfaces. If they chose several
 * as rails, each of those has an instance too, and the tree shows those as the devices.
 */
#ifndef STPD_DEVICE_INSTANCE_H
#define STPD_DEVICE_INSTANCE_H

#include "gid_table.h"
#include "libstp/engine/base/list.h"
#include "tree.h"

struct instance {
	struct stp_list node;
	unsigned int users;
	struct stp_netdevs netdevs; /* with no name twice, and sorted unless they are rails */
	struct gid_table table;
	int page_fd;
	struct stp_port_page *page;
	struct rail_counters *rail; /* NULL unless it is one */
	struct tree tree;	    /* published once somebody asks for it */
	u32 num_devices;
	struct instance *devices[STP_MAX_NETDEVS]; /* this one, or its rails */
};

/* Follows the machine's addresses, and calls `changed` for each instance whose port changes. */
int instances_start(void (*changed)(const struct instance *instance));

/* Catches up with the debug configuration. */
void instances_refresh(void);

void instances_for_each_page(void (*visit)(struct stp_port_page *page));

/* Gives the port of stp0 as users of `netdevs` would see it. Failures are a negative errno. */
int instances_describe(const struct stp_netdevs *netdevs, struct stp_port_state *port);

/* Finds or makes an instance. It lasts, and keeps stpd running, until its last instance_put(). */
int instance_get(const struct stp_netdevs *netdevs, struct instance **instance);
void instance_put(struct instance *instance);

/* The instance that its users know by this number, as in stp1; or NULL. */
const struct instance *instance_device(const struct instance *instance, u32 number);

/* Whether a device counts what happens on another: a rail only its own, and any other all. */
static inline bool instance_includes(const struct instance *device, const struct instance *other)
{
	return !device->rail || device == other;
}

/* Whether a packet for `destination` that came in by `ifindex` is for the instance's users. */
bool instance_serves(const struct instance *instance, const struct stp_gid *destination,
		     u32 ifindex);

/* The same for any instance. While there is none, the last one stands. */
bool instances_serve(const struct stp_gid *destination, u32 ifindex);

/* Keeps the instance until a process ends. Takes over `pidfd` if it succeeds. */
int instance_hold(struct instance *instance, int pidfd);

void instances_withdraw_trees(void);

#endif

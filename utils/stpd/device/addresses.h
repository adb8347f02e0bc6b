/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The IP addresses of this network namespace, followed through netlink. */
#ifndef STPD_DEVICE_ADDRESSES_H
#define STPD_DEVICE_ADDRESSES_H

#include "libstp/control/pages.h"

struct address {
	struct stp_gid_entry entry;
	char netdev[IF_NAMESIZE];
	bool running;	/* its interface is switched on, and has a carrier */
	bool is_inward; /* by its kind, its interface leads only to this machine's own guests */
};

struct address_list {
	struct address *items;
	size_t count;
};

/* Calls `changed` whenever the list may have. Returns 0 or a negative errno. */
int addresses_follow(void (*changed)(void));

/* Takes in the changes that the kernel has announced and the loop has not yet reached. */
void addresses_catch_up(void);

/* In the kernel's order, less those that cannot be used yet. Valid until the next change. */
const struct address_list *addresses_current(void);

/* Returns NULL unless the address is this machine's. */
const struct address *addresses_find(const struct stp_gid *gid);

/* The interface of the family's preferred default route, or zero. */
u32 addresses_default_ifindex(int family);

bool gid_is_loopback(const struct stp_gid *gid);
bool gid_is_link_local(const struct stp_gid *gid);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A copy of the port's GID table that the data path can read with no lock. */
#ifndef STP_KERNEL_BASE_GIDS_H
#define STP_KERNEL_BASE_GIDS_H

#include <linux/seqlock.h>
#include <rdma/ib_verbs.h>

#include "libstp/engine/base/base.h"

#define STP_NUM_GIDS 128

struct stp_gid_entry {
	struct stp_gid gid;
	int ifindex; /* zero in a free entry */
	u16 vlan;    /* 0xffff for none */
};

struct stp_gids {
	seqlock_t lock;
	u32 used; /* no entry from here on has ever been */
	struct stp_gid_entry entry[STP_NUM_GIDS];
};

int stp_add_gid(const struct ib_gid_attr *attr, void **context);
int stp_del_gid(const struct ib_gid_attr *attr, void **context);

/* Returns false if there is no such entry. */
bool stp_gids_read(const struct stp_gids *gids, u32 index, struct stp_gid_entry *entry);

/* Returns its index, or -ENOENT. */
int stp_gids_find(const struct stp_gids *gids, const struct stp_gid *gid);

/* Whether any GID belongs to that interface. */
bool stp_gids_have_interface(const struct stp_gids *gids, int ifindex);

static inline struct stp_gid stp_gid_from(const void *raw)
{
	struct stp_gid gid;

	memcpy(gid.raw, raw, sizeof(gid.raw));
	return gid;
}

static inline __be32 stp_gid_ipv4(const struct stp_gid *gid)
{
	__be32 address;

	memcpy(&address, gid->raw + 12, sizeof(address));
	return address;
}

static inline struct in6_addr stp_gid_ipv6(const struct stp_gid *gid)
{
	struct in6_addr address;

	memcpy(&address, gid->raw, sizeof(address));
	return address;
}

#endif

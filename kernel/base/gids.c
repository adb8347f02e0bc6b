// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <rdma/ib_addr.h>

#include "device.h"

static void set_entry(const struct ib_gid_attr *attr, struct stp_gid_entry entry)
{
	struct stp_gids *gids = &to_stp_dev(attr->device)->gids;

	write_seqlock_bh(&gids->lock);
	gids->entry[attr->index] = entry;
	gids->used = max_t(u32, gids->used, attr->index + 1);
	write_sequnlock_bh(&gids->lock);
}

int stp_add_gid(const struct ib_gid_attr *attr, void **context)
{
	struct stp_gid_entry entry = { stp_gid_from(&attr->gid) };
	const struct net_device *netdev;

	rcu_read_lock();
	netdev = rcu_dereference(attr->ndev);
	/* A VLAN may have been moved to a namespace in which we have no socket. */
	if (netdev && net_eq(dev_net(netdev), to_stp_dev(attr->device)->net)) {
		entry.ifindex = netdev->ifindex;
		entry.vlan = rdma_vlan_dev_vlan_id(netdev);
	}
	rcu_read_unlock();
	set_entry(attr, entry);
	return 0;
}

int stp_del_gid(const struct ib_gid_attr *attr, void **context)
{
	set_entry(attr, (struct stp_gid_entry){});
	return 0;
}

bool stp_gids_read(const struct stp_gids *gids, u32 index, struct stp_gid_entry *entry)
{
	unsigned int sequence;

	if (index >= STP_NUM_GIDS)
		return false;
	do {
		sequence = read_seqbegin(&gids->lock);
		*entry = gids->entry[index];
	} while (read_seqretry(&gids->lock, sequence));
	return entry->ifindex;
}

static int search(const struct stp_gids *gids, const struct stp_gid *gid)
{
	for (u32 i = 0; i < gids->used; i++)
		if (gids->entry[i].ifindex &&
		    ipv6_addr_equal((const void *)&gids->entry[i].gid, (const void *)gid))
			return i;
	return -ENOENT;
}

int stp_gids_find(const struct stp_gids *gids, const struct stp_gid *gid)
{
	unsigned int sequence;
	int index;

	do {
		sequence = read_seqbegin(&gids->lock);
		index = search(gids, gid);
	} while (read_seqretry(&gids->lock, sequence));
	return index;
}

bool stp_gids_have_interface(const struct stp_gids *gids, int ifindex)
{
	for (u32 i = 0; i < READ_ONCE(gids->used); i++)
		if (READ_ONCE(gids->entry[i].ifindex) == ifindex)
			return true;
	return false;
}

u32 stp_dev_link_mtu(const struct stp_dev *dev, int ifindex)
{
	const struct net_device *netdev;
	u32 mtu;

	rcu_read_lock();
	netdev = dev_get_by_index_rcu(dev->net, ifindex) ?: dev->netdev;
	mtu = min(READ_ONCE(netdev->mtu), READ_ONCE(dev->netdev->mtu));
	rcu_read_unlock();
	return mtu;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Multicast. The interface is a member of a group once for each QP that is attached to it. */
#include <linux/igmp.h>
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "libstp/engine/transport/multicast.h"
#include "verbs.h"

static int set_membership(struct stp_dev *dev, const struct stp_gid *gid, bool joins)
{
	struct in6_addr group = stp_gid_ipv6(gid);
	struct in_device *ipv4;
	int error = 0;

	rtnl_lock();
	ipv4 = __in_dev_get_rtnl(dev->netdev);
	if (!stp_gid_is_ipv4(gid))
		error = (joins ? ipv6_dev_mc_inc : ipv6_dev_mc_dec)(dev->netdev, &group);
	else if (ipv4)
		(joins ? ip_mc_inc_group : ip_mc_dec_group)(ipv4, stp_gid_ipv4(gid));
	else
		error = -ENODEV;
	rtnl_unlock();
	return error;
}

/*
 * uverbs absorbs a repeat with the same LID. It would count one with another as a second
 * attachment, and could then never destroy the QP.
 */
static int attach_once(struct stp_qp *qp, const struct stp_gid *gid)
{
	u32 before = qp->num_groups;

	return stp_multicast_attach(qp, gid) ?: qp->num_groups == before ? -EEXIST : 0;
}

static int attach_mcast(struct ib_qp *ib, union ib_gid *raw, u16 lid)
{
	struct stp_dev *dev = to_stp_dev(ib->device);
	struct stp_gid gid = stp_gid_from(raw);
	int error = stp_gid_is_multicast(&gid) ? set_membership(dev, &gid, true) : -EINVAL;

	if (error)
		return error;
	error = STP_COMMAND(dev, attach_once(stp_from_ib(qp, ib)->inner, &gid));
	if (error)
		set_membership(dev, &gid, false);
	return error;
}

static int detach_mcast(struct ib_qp *ib, union ib_gid *raw, u16 lid)
{
	struct stp_dev *dev = to_stp_dev(ib->device);
	struct stp_gid gid = stp_gid_from(raw);
	int error = STP_COMMAND(dev, stp_multicast_detach(stp_from_ib(qp, ib)->inner, &gid));

	if (!error)
		set_membership(dev, &gid, false);
	return error;
}

const struct ib_device_ops stp_group_ops = {
	.attach_mcast = attach_mcast,
	.detach_mcast = detach_mcast,
};

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The module: `rdma link add NAME type stp netdev INTERFACE`, and following that interface. */
#include <linux/if_vlan.h>
#include <linux/module.h>
#include <rdma/rdma_netlink.h>

#include "base/device.h"
#include "base/workers.h"
#include "management/netlink.h"
#include "net/budget.h"
#include "net/sockets.h"

static DEFINE_MUTEX(adding_lock);

static void follow_interface(struct net_device *netdev, bool is_leaving)
{
	struct ib_device *ib = ib_device_get_by_netdev(netdev, STP_DRIVER_ID);

	if (!ib)
		return;
	if (is_leaving || !net_eq(dev_net(netdev), to_stp_dev(ib)->net))
		ib_unregister_device_queued(ib);
	else
		stp_dev_follow_link(to_stp_dev(ib));
	ib_device_put(ib);
}

static int add_device(const char *name, struct net_device *netdev)
{
	struct ib_device *existing = ib_device_get_by_netdev(netdev, STP_DRIVER_ID);
	int error;

	if (existing) {
		ib_device_put(existing);
		return -EEXIST;
	}
	error = stp_dev_create(name, netdev);
	if (error)
		return error;
	/* It could hear of no change until it was registered. */
	rtnl_lock();
	follow_interface(netdev, netdev->reg_state != NETREG_REGISTERED);
	rtnl_unlock();
	return 0;
}

static int new_link(const char *name, struct net_device *netdev)
{
	int error;

	/* The kernel gives a VLAN's GIDs to the device on the interface beneath it. */
	if (is_vlan_dev(netdev))
		return -EOPNOTSUPP;
	mutex_lock(&adding_lock);
	error = add_device(name, netdev);
	mutex_unlock(&adding_lock);
	return error;
}

static int interface_changed(struct notifier_block *block, unsigned long event, void *info)
{
	follow_interface(netdev_notifier_info_to_dev(info), event == NETDEV_UNREGISTER);
	return NOTIFY_DONE;
}

static int client_add(struct ib_device *ib)
{
	return ib->ops.driver_id == STP_DRIVER_ID ? 0 : -EOPNOTSUPP;
}

static void client_remove(struct ib_device *ib, void *data)
{
	stp_dev_fail(to_stp_dev(ib));
}

/*
 * Clients are told of a removal in reverse order, so this one comes before uverbs: a program's work
 * is flushed while it still has its queues.
 */
static struct ib_client client = { .name = "stp", .add = client_add, .remove = client_remove };
static struct notifier_block notifier = { .notifier_call = interface_changed };
static struct rdma_link_ops link_ops = { .type = "stp", .newlink = new_link };

static int __init start_module(void)
{
	int error = stp_runners_start();

	if (error)
		return error;
	error = stp_workers_start();
	if (error)
		goto stop_runners;
	error = stp_sockets_start();
	if (error)
		goto stop_workers;
	error = ib_register_client(&client);
	if (error)
		goto stop_sockets;
	error = stp_netlink_start();
	if (error)
		goto unregister_client;
	error = register_netdevice_notifier(&notifier);
	if (error)
		goto stop_netlink;
	rdma_link_register(&link_ops);
	return 0;

stop_netlink:
	stp_netlink_stop();
unregister_client:
	ib_unregister_client(&client);
stop_sockets:
	stp_sockets_stop();
stop_workers:
	stp_workers_stop();
stop_runners:
	stp_runners_stop();
	return error;
}

static void __exit stop_module(void)
{
	rdma_link_unregister(&link_ops);
	ib_unregister_driver(STP_DRIVER_ID);
	unregister_netdevice_notifier(&notifier);
	stp_netlink_stop();
	ib_unregister_client(&client);
	stp_sockets_stop();
	stp_budgets_stop();
	stp_workers_stop();
	stp_runners_stop();
}

module_init(start_module);
module_exit(stop_module);

MODULE_DESCRIPTION("STP, a software RoCEv2 device with scheduled transfer");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_ALIAS_RDMA_LINK("stp");
MODULE_SOFTDEP("pre: ib_uverbs");

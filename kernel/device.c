// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The life of a device, and what it and its port say of themselves. */
#include <net/addrconf.h>
#include <rdma/ib_mad.h>

#include "extensions/calls.h"
#include "extensions/direct.h"
#include "libstp/engine/abi/attributes.h"
#include "libstp/engine/transport/qp_life.h"
#include "libstp/engine/transport/run.h"
#include "management/counters.h"
#include "management/explain.h"
#include "net/local.h"
#include "net/paths.h"
#include "net/pipeline.h"
#include "net/receiver.h"
#include "net/sockets.h"
#include "verbs/verbs.h"

#define MAX_FAST_REGION_PAGES 4096
#define LONG_MESSAGE	      SZ_16K

static int query_device(struct ib_device *ib, struct ib_device_attr *attr, struct ib_udata *udata)
{
	*attr = (struct ib_device_attr){
		STP_DEVICE_ATTRIBUTES(IB),
		.sys_image_guid = ib->node_guid,
		.page_size_cap = GENMASK_ULL(PAGE_SHIFT, ilog2(STP_LEAST_PAGE)),
		.kernel_cap_flags = IBK_ALLOW_USER_UNREG,
		.max_send_sge = STP_MAX_SGE,
		.max_recv_sge = STP_MAX_SGE,
		.max_fast_reg_page_list_len = MAX_FAST_REGION_PAGES,
	};
	attr->max_ah = STP_MAX_KERNEL_AHS;
	return 0;
}

static int query_port(struct ib_device *ib, u32 port, struct ib_port_attr *attr)
{
	struct stp_dev *dev = to_stp_dev(ib);
	bool is_active = READ_ONCE(dev->port_is_active);
	struct stp_counters totals;

	stp_dev_read_totals(dev, &totals);
	*attr = (struct ib_port_attr){
		STP_PORT_ATTRIBUTES(IB, is_active),
		.active_mtu = ib_mtu_int_to_enum(stp_roce_mtu(READ_ONCE(dev->netdev->mtu))),
		.gid_tbl_len = STP_NUM_GIDS,
		.ip_gids = true,
		.port_cap_flags = IB_PORT_CM_SUP,
		.bad_pkey_cntr = stp_min(totals.value[STP_CTR_RX_BAD_PKEY], U16_MAX),
		.qkey_viol_cntr = stp_min(totals.value[STP_CTR_RX_BAD_QKEY], U16_MAX),
	};
	return 0;
}

static int get_port_immutable(struct ib_device *ib, u32 port, struct ib_port_immutable *immutable)
{
	*immutable = (struct ib_port_immutable){
		.pkey_tbl_len = 1,
		.gid_tbl_len = STP_NUM_GIDS,
		.core_cap_flags = RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP,
		.max_mad_size = IB_MGMT_MAD_SIZE,
	};
	return 0;
}

static int query_pkey(struct ib_device *ib, u32 port, u16 index, u16 *pkey)
{
	*pkey = STP_DEFAULT_PKEY;
	return index ? -EINVAL : 0;
}

static enum rdma_link_layer get_link_layer(struct ib_device *ib, u32 port)
{
	return IB_LINK_LAYER_ETHERNET;
}

static bool link_is_up(const struct net_device *netdev)
{
	return netif_running(netdev) && netif_carrier_ok(netdev);
}

void stp_dev_follow_link(struct stp_dev *dev)
{
	bool is_up =
		link_is_up(dev->netdev) && !READ_ONCE(dev->engine->inspection.config.link_is_down);

	if (is_up == dev->port_is_active)
		return;
	WRITE_ONCE(dev->port_is_active, is_up);
	stp_counter_add(&dev->counters, STP_CTR_PORT_DOWNS, !is_up);
	ib_dispatch_event(&(struct ib_event){
		.device = &dev->ib,
		.element.port_num = STP_PORT,
		.event = is_up ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR,
	});
}

void stp_dev_fail(struct stp_dev *dev)
{
	struct stp_kqp *qp;

	WRITE_ONCE(dev->is_leaving, true);
	wake_up_all(&dev->saves);
	stp_dev_enter(dev);
	list_for_each_entry(qp, &dev->qps, node)
		if (qp->is_user && qp->inner->attr.state != STP_QP_RESET)
			stp_qp_fail(qp->inner);
	stp_dev_leave(dev);
}

/* Every object has gone by now. It also undoes a start that failed half way. */
static void stop(struct ib_device *ib)
{
	struct stp_dev *dev = to_stp_dev(ib);

	stp_runner_halt(dev);
	stp_pipeline_free(dev);
	if (dev->sockets)
		stp_sockets_detach(dev);
	stp_runner_free(dev);
	stp_receiver_destroy(dev);
	if (dev->peers)
		stp_peers_free(dev->peers);
	stp_paths_destroy(dev);
	stp_local_destroy(dev);
	stp_calls_destroy(dev);
	if (dev->engine) {
		stp_engine_free(dev->engine);
		kvfree(container_of(dev->engine, struct stp_hosted_engine, engine));
	}
	dev_put(dev->netdev);
}

static void start_peers(struct stp_dev *dev, struct stp_hosted_engine *hosted)
{
	const struct stp_peers_config config = {
		.receive_budget = STP_RECEIVE_BUDGET,
		.threshold = LONG_MESSAGE,
		.scheduled = true,
		.data_crc = true,
		.host_stores_crc = true,
		.summaries = &hosted->peer_summaries,
	};

	dev->peers = &hosted->peers;
	dev->peer_summaries = config.summaries;
	stp_peers_init(dev->peers, dev->engine, &config);
}

static int start(struct stp_dev *dev)
{
	struct stp_hosted_engine *hosted = kvzalloc(sizeof(*hosted), GFP_KERNEL);
	struct stp_engine_config config = {
		.counters = &dev->counters,
		.explainer = &stp_kernel_explainer,
		.delays_acks = true,
		.strict = true,
	};

	if (!hosted)
		return -ENOMEM;
	hosted->dev = dev;
	dev->engine = &hosted->engine;
	stp_engine_init(dev->engine, &config, ktime_get_ns());
	start_peers(dev, hosted);
	if (stp_local_create(dev) || stp_paths_create(dev) || stp_receiver_create(dev) ||
	    stp_calls_create(dev))
		return -ENOMEM;
	return stp_sockets_attach(dev);
}

static const struct ib_device_ops device_ops = { .owner = THIS_MODULE,
						 .driver_id = STP_DRIVER_ID,
						 .uverbs_abi_ver = STP_KERNEL_ABI,
						 .dealloc_driver = stop,
						 .query_device = query_device,
						 .query_port = query_port,
						 .query_pkey = query_pkey,
						 .get_port_immutable = get_port_immutable,
						 .get_link_layer = get_link_layer,
						 .add_gid = stp_add_gid,
						 .del_gid = stp_del_gid,
						 STP_OWN_PORT_EVENTS };

static const struct ib_device_ops *const all_ops[] = {
	&device_ops,  &stp_context_ops, &stp_domain_ops,  &stp_memory_ops, &stp_cq_ops,
	&stp_srq_ops, &stp_qp_ops,	&stp_posting_ops, &stp_group_ops,  &stp_counter_ops,
};

static void describe(struct stp_dev *dev)
{
	struct ib_device *ib = &dev->ib;
	u8 mac[ETH_ALEN] = {};

	memcpy(mac, dev->netdev->dev_addr, min_t(size_t, sizeof(mac), dev->netdev->addr_len));
	addrconf_addr_eui48((u8 *)&ib->node_guid, mac);
	strscpy(ib->node_desc, "STP", sizeof(ib->node_desc));
	ib->node_type = RDMA_NODE_IB_CA;
	ib->phys_port_cnt = 1;
	ib->num_comp_vectors = num_online_cpus();
	ib->driver_def = stp_direct_methods;
	ib->uverbs_cmd_mask |=
		BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) | BIT_ULL(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ);
	for (size_t i = 0; i < ARRAY_SIZE(all_ops); i++)
		ib_set_device_ops(ib, all_ops[i]);
}

int stp_dev_create(const char *name, struct net_device *netdev)
{
	struct stp_dev *dev = ib_alloc_device(stp_dev, ib);
	int error;

	if (!dev)
		return -ENOMEM;
	dev_hold(netdev);
	dev->netdev = netdev;
	dev->net = dev_net(netdev);
	dev->port_is_active = link_is_up(netdev);
	seqlock_init(&dev->gids.lock);
	INIT_LIST_HEAD(&dev->qps);
	init_waitqueue_head(&dev->saves);
	stp_accounts_init(&dev->accounts);
	stp_agent_init(&dev->agent);
	stp_runner_init(dev);
	stp_pipeline_init(dev);
	describe(dev);
	error = start(dev) ?: ib_device_set_netdev(&dev->ib, netdev, STP_PORT);
	if (!error)
		error = ib_register_device(&dev->ib, name, NULL);
	if (error)
		ib_dealloc_device(&dev->ib);
	return error;
}

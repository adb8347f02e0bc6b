// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "counters.h"

#include <linux/module.h>
#include <rdma/ib_mad.h>

#include "extensions/calls.h"
#include "netlink.h"

static bool collect(struct stp_pma *pma, struct stp_port_counters *port)
{
	struct stp_counters totals;

	stp_dev_read_totals(container_of(pma, struct stp_dev, agent.pma), &totals);
	stp_port_counters_derive(port, &totals);
	return true;
}

void stp_agent_init(struct stp_agent *agent)
{
	mutex_init(&agent->lock);
	agent->pma.collect = collect;
	agent->pma.port = STP_PORT;
}

enum stp_pma_verdict stp_dev_ask_pma(struct stp_dev *dev, enum stp_pma_asker asker,
				     const u8 *request, u32 size, u8 *reply)
{
	enum stp_pma_verdict verdict;

	mutex_lock(&dev->agent.lock);
	verdict = stp_pma_process(&dev->agent.pma, asker, request, size, reply);
	mutex_unlock(&dev->agent.lock);
	if (verdict == STP_PMA_TRUNCATED)
		stp_dev_count(dev, STP_CTR_RX_TRUNCATED_MADS);
	return verdict;
}

static void pass_on_answer(struct stp_dev *dev, const struct ib_wc *wc, const struct ib_grh *grh,
			   const u8 *mad)
{
	union ib_gid source, destination;

	if (!ib_get_gids_from_rdma_hdr((const union rdma_network_hdr *)grh, wc->network_hdr_type,
				       &source, &destination))
		stp_netlink_announce_answer(dev, &source, mad);
}

/*
 * It sees every MAD on QP1 first. The MAD layer does not look at their length, and would take what
 * an earlier one left in the buffer for the rest of a short one. Reads of sysfs bring no `wc`.
 */
static int process_mad(struct ib_device *ib, int flags, u32 port, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *out_size, u16 *out_pkey_index)
{
	u32 size = wc ? stp_excess(wc->byte_len, sizeof(*grh)) : sizeof(*in);
	struct stp_dev *dev = to_stp_dev(ib);
	const u8 *request = (const u8 *)in;

	switch (stp_dev_ask_pma(dev, wc ? STP_PMA_REMOTE : STP_PMA_SYSFS, request, size,
				(u8 *)out)) {
	case STP_PMA_TRUNCATED:
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;
	case STP_PMA_PASSED:
		if (wc && size >= sizeof(*in) && stp_call_intercept(dev, in, out))
			return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
		if (wc && request[STP_PMA_AT_CLASS] == STP_PMA_CLASS)
			pass_on_answer(dev, wc, grh, request);
		return IB_MAD_RESULT_SUCCESS;
	default:
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
	}
}

#define DESCRIBE(id, label, unit, meaning) { .name = #label },

static struct rdma_hw_stats *alloc_port_stats(struct ib_device *ib, u32 port)
{
	static const struct rdma_stat_desc names[] = { STP_COUNTERS(DESCRIBE) };
	const unsigned long never_cached = 0;

	return rdma_alloc_hw_stats_struct(names, ARRAY_SIZE(names), never_cached);
}

static int get_stats(struct ib_device *ib, struct rdma_hw_stats *stats, u32 port, int index)
{
	struct stp_counters totals;

	stp_dev_read_totals(to_stp_dev(ib), &totals);
	memcpy(stats->value, totals.value, sizeof(totals.value));
	return STP_NUM_COUNTERS;
}

/* Without a board_id, node_exporter before 1.7 reports no RDMA device at all. */
static ssize_t show_model(struct device *device, struct device_attribute *attribute, char *text)
{
	return sysfs_emit(text, "stp\n");
}

/* A software device has no parent on a bus by which to find its interface. */
static ssize_t parent_show(struct device *device, struct device_attribute *attribute, char *text)
{
	return sysfs_emit(text, "%s\n",
			  rdma_device_to_drv_device(device, struct stp_dev, ib)->netdev->name);
}

static DEVICE_ATTR_RO(parent);
static struct device_attribute board_id = __ATTR(board_id, 0444, show_model, NULL);
static struct device_attribute hca_type = __ATTR(hca_type, 0444, show_model, NULL);
static struct attribute *device_attributes[] = { &board_id.attr, &hca_type.attr,
						 &dev_attr_parent.attr, NULL };
static const struct attribute_group device_group = { .attrs = device_attributes };

const struct ib_device_ops stp_counter_ops = {
	.process_mad = process_mad,
	.alloc_hw_port_stats = alloc_port_stats,
	.get_hw_stats = get_stats,
	.device_group = &device_group,
};

/* perfquery finds a port through the sysfs entries of ib_umad. */
MODULE_SOFTDEP("pre: ib_umad");

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What the device and its port say of themselves. */
#include <endian.h>
#include <string.h>
#include <unistd.h>

#include "provider.h"

#define WIDTH_4X	    2
#define SPEED_EDR	    32
#define PHYS_STATE_DISABLED 3
#define PHYS_STATE_LINK_UP  5
#define CLOCK_KHZ	    1000000

static struct ibv_device_attr basic_attributes(const struct stp_device_info *info)
{
	return (struct ibv_device_attr){
		.fw_ver = STP_VERSION,
		.node_guid = htobe64(info->node_guid),
		.sys_image_guid = htobe64(info->node_guid),
		.max_mr_size = UINT64_MAX,
		.page_size_cap = ~((uint64_t)getpagesize() - 1),
		.vendor_id = STP_VENDOR_ID,
		.max_qp = STP_MAX_QPS,
		.max_qp_wr = STP_MAX_WR,
		.device_cap_flags = IBV_DEVICE_BAD_PKEY_CNTR | IBV_DEVICE_BAD_QKEY_CNTR |
				    IBV_DEVICE_CURR_QP_STATE_MOD | IBV_DEVICE_PORT_ACTIVE_EVENT |
				    IBV_DEVICE_SYS_IMAGE_GUID | IBV_DEVICE_RC_RNR_NAK_GEN |
				    IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2B |
				    IBV_DEVICE_MEM_MGT_EXTENSIONS,
		.max_sge = STP_MAX_SGE,
		.max_sge_rd = STP_MAX_SGE,
		.max_cq = STP_MAX_CQS,
		.max_cqe = STP_MAX_CQE,
		.max_mr = STP_MAX_MRS,
		.max_pd = STP_MAX_PDS,
		.max_qp_rd_atom = STP_MAX_READS,
		.max_res_rd_atom = STP_MAX_READS * STP_MAX_QPS,
		.max_qp_init_rd_atom = STP_MAX_READS,
		.atomic_cap = IBV_ATOMIC_GLOB,
		.max_mw = STP_MAX_MWS,
		.max_mcast_grp = STP_MAX_GROUPS,
		.max_mcast_qp_attach = STP_MAX_GROUP_QPS,
		.max_total_mcast_qp_attach = STP_MAX_GROUPS * STP_MAX_GROUP_QPS,
		.max_ah = STP_MAX_AHS,
		.max_srq = STP_MAX_SRQS,
		.max_srq_wr = STP_MAX_WR,
		.max_srq_sge = STP_MAX_SGE,
		.max_pkeys = 1,
		.local_ca_ack_delay = STP_ACK_DELAY_CODE,
		.phys_port_cnt = 1,
	};
}

int stp_query_device_ex(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
			struct ibv_device_attr_ex *attr, size_t size)
{
	const u32 messages = IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV | IBV_ODP_SUPPORT_SRQ_RECV;
	struct ibv_device_attr_ex all = {
		.odp_caps.general_caps = IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT,
		.odp_caps.per_transport_caps = {
			.rc_odp_caps = messages | IBV_ODP_SUPPORT_WRITE | IBV_ODP_SUPPORT_READ |
				       IBV_ODP_SUPPORT_ATOMIC,
			.uc_odp_caps = messages | IBV_ODP_SUPPORT_WRITE,
			.ud_odp_caps = messages,
		},
		.completion_timestamp_mask = UINT64_MAX,
		.hca_core_clock = CLOCK_KHZ,
		.phys_port_cnt_ex = 1,
	};
	struct stp_device_info info;
	int error;

	if ((input && input->comp_mask) || size < sizeof(all.orig_attr))
		return REFUSAL(EINVAL, "ibv_query_device_ex",
			       "the input's comp_mask is not 0, or the struct is too short");
	error = COMMAND(context, query, &info);
	if (error)
		return stp_explained("ibv_query_device", error);
	if (!info.pages_on_demand)
		all.odp_caps = (struct ibv_odp_caps){};
	all.orig_attr = basic_attributes(&info);
	all.device_cap_flags_ex = all.orig_attr.device_cap_flags;
	memset(attr, 0, size);
	memcpy(attr, &all, stp_min(size, sizeof(all)));
	return 0;
}

int stp_query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr)
{
	struct stp_device_info info;
	struct ibv_port_attr all;
	int error = port == STP_PORT
			    ? stp_explained("ibv_query_port", COMMAND(context, query, &info))
			    : REFUSAL(EINVAL, "ibv_query_port",
				      "port_num is %u, and the only port is 1", port);

	if (error)
		return error;
	all = (struct ibv_port_attr){
		.state = info.port_is_active ? IBV_PORT_ACTIVE : IBV_PORT_DOWN,
		.max_mtu = IBV_MTU_4096,
		.active_mtu = IBV_MTU_256 + __builtin_ctz(info.active_mtu / 256),
		.gid_tbl_len = (int)info.num_gids,
		.port_cap_flags = IBV_PORT_IP_BASED_GIDS,
		.max_msg_sz = STP_MAX_MESSAGE,
		.bad_pkey_cntr = info.bad_pkeys,
		.qkey_viol_cntr = info.bad_qkeys,
		.pkey_tbl_len = 1,
		.max_vl_num = 1,
		.active_width = WIDTH_4X,
		.active_speed = SPEED_EDR,
		.phys_state = info.port_is_active ? PHYS_STATE_LINK_UP : PHYS_STATE_DISABLED,
		.link_layer = IBV_LINK_LAYER_ETHERNET,
		.flags = info.strict ? IBV_QPF_GRH_REQUIRED : 0,
	};
	/* Later releases have added fields, which an older caller has no room for. */
	memcpy(attr, &all,
	       offsetof(struct ibv_port_attr, port_cap_flags2) + sizeof(all.port_cap_flags2));
	return 0;
}

int stp_query_rt_values(struct ibv_context *context, struct ibv_values_ex *values)
{
	struct stp_device *device = device_of(context);

	if (values->comp_mask & ~IBV_VALUES_MASK_RAW_CLOCK)
		return REFUSAL(EINVAL, "ibv_query_rt_values_ex",
			       "the device has only the raw clock");
	/* As cards do, the raw count goes whole into the nanoseconds. */
	if (values->comp_mask)
		values->raw_clock =
			(struct timespec){ .tv_nsec = (long)device->ops->read_clock(device) };
	return 0;
}

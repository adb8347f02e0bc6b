// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What the device and its port say of themselves. */
#include <endian.h>
#include <string.h>
#include <unistd.h>

#include "libstp/engine/abi/attributes.h"
#include "provider.h"

#define CLOCK_KHZ 1000000
/* Four lanes of EDR, in units of 100 Mb/s. */
#define PORT_SPEED 1000

/* Of newer headers. */
#define ODP_SUPPORT_FLUSH	 (1 << 6)
#define ODP_SUPPORT_ATOMIC_WRITE (1 << 7)

static struct ibv_device_attr basic_attributes(const struct stp_device_info *info)
{
	return (struct ibv_device_attr){
		STP_DEVICE_ATTRIBUTES(IBV),
		.fw_ver = STP_VERSION,
		.node_guid = htobe64(info->node_guid),
		.sys_image_guid = htobe64(info->node_guid),
		.page_size_cap = ~((uint64_t)getpagesize() - 1),
		.max_sge = STP_MAX_SGE,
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
				       IBV_ODP_SUPPORT_ATOMIC | ODP_SUPPORT_FLUSH |
				       ODP_SUPPORT_ATOMIC_WRITE,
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
		STP_PORT_ATTRIBUTES(IBV, info.port_is_active),
		.active_mtu = IBV_MTU_256 + __builtin_ctz(info.active_mtu / 256),
		.gid_tbl_len = (int)info.num_gids,
		.port_cap_flags = IBV_PORT_IP_BASED_GIDS,
		.bad_pkey_cntr = info.bad_pkeys,
		.qkey_viol_cntr = info.bad_qkeys,
		.link_layer = IBV_LINK_LAYER_ETHERNET,
		.flags = info.strict ? IBV_QPF_GRH_REQUIRED : 0,
	};
	/* Later releases have added fields, which an older caller has no room for. */
	memcpy(attr, &all,
	       offsetof(struct ibv_port_attr, port_cap_flags2) + sizeof(all.port_cap_flags2));
	return 0;
}

int stp_query_port_speed(struct ibv_context *context, uint32_t port, uint64_t *speed)
{
	const char *call = "ibv_query_port_speed";
	struct stp_device_info info;
	int error;

	if (port != STP_PORT)
		return REFUSAL(EINVAL, call, "port_num is %u, and the only port is 1", port);
	error = COMMAND(context, query, &info);
	if (!error)
		*speed = info.port_is_active ? PORT_SPEED : 0;
	return stp_explained(call, error);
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

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Addresses, and the commands on a QP that exists. */
#include <string.h>

#include "uverbs.h"

/* The kernel finds the neighbour whenever it makes an address handle, as it would for a card. */
int stp_uverbs_check_address(struct stp_device *device, stp_handle pd,
			     const struct stp_address *address)
{
	struct ib_uverbs_create_ah in = {
		.pd_handle = stp_uverbs_handle(pd),
		.attr = { .grh = { .sgid_index = address->source_index,
				   .hop_limit = address->hop_limit },
			  .is_global = !stp_gid_is_zero(&address->gid),
			  .port_num = STP_UVERBS_PORT },
	};
	struct ib_uverbs_create_ah_resp out = {};
	struct ib_uverbs_destroy_ah made;
	int error;

	memcpy(in.attr.grh.dgid, &address->gid, sizeof(address->gid));
	error = STP_CALL(device, CREATE_AH, .in = STP_BYTES(in), .out = STP_BYTES(out));
	made.ah_handle = out.ah_handle;
	return error ? error : STP_CALL(device, DESTROY_AH, .in = STP_BYTES(made));
}

#define TO_KERNEL(ours, theirs)	  .theirs = attr->ours,
#define FROM_KERNEL(ours, theirs) .ours = out.theirs,

int stp_uverbs_modify_qp(struct stp_device *device, stp_handle qp, const struct stp_qp_attr *attr,
			 u32 mask)
{
	struct ib_uverbs_modify_qp in = { .dest = { .sgid_index = attr->address.source_index,
						    .hop_limit = attr->address.hop_limit,
						    .traffic_class = attr->address.traffic_class,
						    .is_global =
							    !stp_gid_is_zero(&attr->address.gid),
						    .port_num = STP_UVERBS_PORT },
					  .qp_handle = stp_uverbs_handle(qp),
					  .attr_mask = mask,
					  STP_QP_SETTINGS(TO_KERNEL) };

	/* These two fields are narrower here. */
	if ((mask & STP_ATTR_STATE && attr->state > STP_QP_ERR) ||
	    (mask & STP_ATTR_PATH_MTU && attr->path_mtu > UINT8_MAX))
		return -EINVAL;
	memcpy(in.dest.dgid, &attr->address.gid, sizeof(in.dest.dgid));
	return STP_CALL(device, MODIFY_QP, .in = STP_BYTES(in));
}

int stp_uverbs_query_qp(struct stp_device *device, stp_handle qp, struct stp_qp_attr *attr)
{
	struct ib_uverbs_query_qp in = { .qp_handle = stp_uverbs_handle(qp) };
	struct ib_uverbs_query_qp_resp out = {};
	int error = STP_CALL(device, QUERY_QP, .in = STP_BYTES(in), .out = STP_BYTES(out));

	*attr = (struct stp_qp_attr){ STP_QP_REPORTS(FROM_KERNEL) };
	return error;
}

/* The two commands have one layout. */
static int set_attachment(struct stp_device *device, u32 command, stp_handle qp,
			  const struct stp_gid *group)
{
	struct ib_uverbs_attach_mcast in = { .qp_handle = stp_uverbs_handle(qp) };

	memcpy(in.gid, group, sizeof(in.gid));
	return stp_uverbs_call(device, &(struct stp_call){ command, .in = STP_BYTES(in) });
}

int stp_uverbs_attach(struct stp_device *device, stp_handle qp, const struct stp_gid *group)
{
	return set_attachment(device, IB_USER_VERBS_CMD_ATTACH_MCAST, qp, group);
}

int stp_uverbs_detach(struct stp_device *device, stp_handle qp, const struct stp_gid *group)
{
	return stp_unless_removed(
		set_attachment(device, IB_USER_VERBS_CMD_DETACH_MCAST, qp, group));
}

int stp_uverbs_doorbell(struct stp_device *device, stp_handle qp)
{
	struct ib_uverbs_post_send_resp out;
	struct ib_uverbs_post_send in = { .qp_handle = stp_uverbs_handle(qp),
					  .wqe_size = sizeof(struct ib_uverbs_send_wr) };

	return STP_CALL(device, POST_SEND, .in = STP_BYTES(in), .out = STP_BYTES(out));
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What the device lacks is refused with EOPNOTSUPP, and is not advertised. */
#include <fcntl.h>

#include "../scenario.h"

#define check_unsupported(constructor) check_refused(constructor, EOPNOTSUPP)

static void check_not_advertised(struct ibv_context *context)
{
	struct ibv_device_attr_ex attr;

	check_ok(ibv_query_device_ex(context, NULL, &attr));
	check_equal(attr.orig_attr.device_cap_flags & IBV_DEVICE_XRC, 0);
	check_equal(attr.orig_attr.device_cap_flags & IBV_DEVICE_MANAGED_FLOW_STEERING, 0);
	check_equal(attr.max_dm_size, 0);
	check_equal(attr.raw_packet_caps, 0);
}

SCENARIO(driven, unsupported_verbs)
{
	struct connection *connection = connection_open(self, NULL);
	struct ibv_xrcd_init_attr xrc_domain = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};
	struct ibv_alloc_dm_attr device_memory = { .length = 64 };
	struct ibv_flow_attr flow = { .size = sizeof(flow), .port = PORT_NUMBER };
	struct ibv_qp_init_attr raw_qp = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.send_cq = connection->sends.cq,
		.recv_cq = connection->receives.cq,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
	};

	check_unsupported(ibv_open_xrcd(self->context, &xrc_domain));
	check_unsupported(ibv_alloc_dm(self->context, &device_memory));
	check_unsupported(ibv_create_flow(connection->qp, &flow));
	check_unsupported(ibv_create_qp(self->pd, &raw_qp));
	check_unsupported(ibv_reg_dmabuf_mr(self->pd, 0, 4096, 0, self->control, 0));
	check_not_advertised(self->context);
	connection_close(connection);
}

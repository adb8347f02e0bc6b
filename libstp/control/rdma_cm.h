/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* rdma_cm commands on their way to stpd: the kernel's own structures, with no pointer to follow. */
#ifndef STP_CONTROL_RDMA_CM_H
#define STP_CONTROL_RDMA_CM_H

#include <netinet/in.h>
#include <rdma/rdma_user_cm.h>

#include "libstp/engine/base/base.h"

/* What `destroy.reserved` holds. */
enum stp_cm_manner {
	STP_CM_DESTROY_NOW,
	STP_CM_DESTROY_POLITELY, /* fail with EAGAIN while the channel's next event is this ID's */
	STP_CM_DESTROY_AT_LAST,	 /* nobody came for it, so none need wait until somebody does */
};

struct stp_cm_command {
	u32 code;
	union {
		struct rdma_ucm_create_id create;
		struct rdma_ucm_destroy_id destroy; /* also to leave a group */
		struct rdma_ucm_bind_ip bind;
		struct rdma_ucm_resolve_ip resolve_address;
		struct rdma_ucm_resolve_route resolve_route;
		struct rdma_ucm_query query;
		struct rdma_ucm_connect connect;
		struct rdma_ucm_listen listen;
		struct rdma_ucm_accept accept;
		struct rdma_ucm_reject reject;
		struct rdma_ucm_disconnect disconnect;
		struct rdma_ucm_init_qp_attr qp_attributes;
		struct rdma_ucm_get_event get_event;
		struct rdma_ucm_set_option set_option; /* `optval` holds the value's bytes */
		struct rdma_ucm_notify notify;
		struct rdma_ucm_join_ip_mcast join;
		struct rdma_ucm_migrate_id migrate;
	};
};

union stp_cm_response {
	u32 handle;
	u32 events_taken;
	struct rdma_ucm_query_route_resp route;
	struct ib_uverbs_qp_attr qp_attributes;
	struct rdma_ucm_event_resp event;
};

#endif

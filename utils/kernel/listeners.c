// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "listeners.h"

#include <errno.h>
#include <netlink/msg.h>
#include <rdma/rdma_netlink.h>

#include "family.h"
#include "libstp/user/udp/address.h"

/* The kernel reports its own enum rdma_cm_state, which no public header has. */
#define STATE_LISTEN 8

static void add_if_listening(struct stp_report *report, struct attributes id)
{
	union stp_sockaddr address;
	u8 state;

	attribute_bytes(id, RDMA_NLDEV_ATTR_RES_STATE, &state, sizeof(state));
	attribute_bytes(id, RDMA_NLDEV_ATTR_RES_SRC_ADDR, &address, sizeof(address));
	if (state != STATE_LISTEN || report->num_listeners == STP_MAX_REPORTED_LISTENERS ||
	    (address.generic.sa_family != AF_INET && address.generic.sa_family != AF_INET6))
		return;
	report->listeners[report->num_listeners++] = (struct stp_listener_report){
		.address = stp_gid_from_sockaddr(&address),
		.port_space = attribute_u32(id, RDMA_NLDEV_ATTR_RES_PS),
		.port = ntohs(address.v4.sin_port),
	};
}

static void take_ids(struct attributes message, void *report)
{
	struct nlattr *table = nla_find(message.first, message.size, RDMA_NLDEV_ATTR_RES_CM_ID);
	struct nlattr *id;
	int left;

	if (!table)
		return;
	nla_for_each_nested(id, table, left)
		add_if_listening(report, attributes_within(id));
}

static struct nl_msg *make_request(u32 device_index)
{
	struct nl_msg *request = nlmsg_alloc_simple(
		RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_RES_CM_ID_GET), NLM_F_DUMP);

	if (request)
		nla_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, device_index);
	return request;
}

int kernel_listeners_report(u32 device_index, struct stp_report *report)
{
	struct nl_sock *socket = nl_socket_alloc();
	int error = -EPROTONOSUPPORT;

	if (!socket)
		return -ENOMEM;
	if (!nl_connect(socket, NETLINK_RDMA))
		error = netlink_call(socket, make_request(device_index), 0, take_ids, report);
	nl_socket_free(socket);
	return error;
}

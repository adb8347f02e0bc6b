/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A request of RDMA netlink, and the writing of its answer. */
#ifndef STPD_NETLINK_QUERY_H
#define STPD_NETLINK_QUERY_H

#include <stdio.h>

#include <netlink/attr.h>
#include <netlink/msg.h>
#include <rdma/rdma_netlink.h>

#include "libstp/control/netlink.h"
#include "utils/stpd/device/instance.h"

struct query {
	const struct stp_netlink_request *request;
	struct nlattr *attributes[RDMA_NLDEV_ATTR_MAX];
	bool is_dump;

	/* The device that is being answered for. */
	const struct instance *device;
	u32 index;
	char name[STP_DEVICE_NAME_SIZE];

	FILE *answer;
	struct nl_msg *message; /* a page, which holds any one message */
	u32 num_messages;
};

/* Fails with a negative errno. `answer` is left for the caller to open. */
int query_open(struct query *query, struct stp_netlink_request *request);
void query_close(struct query *query);

/* Returns `otherwise` if the request lacks the attribute. */
u32 query_number(const struct query *query, enum rdma_nldev_attr type, u32 otherwise);

/* Starts a message, or starts it over: an empty one, or one that names the device. */
struct nl_msg *query_begin_bare(struct query *query);
struct nl_msg *query_begin(struct query *query);
void query_send(struct query *query);

/* Ends the answer as the kernel would: with the error, the end of a dump, or an ACK if asked. */
void query_conclude(struct query *query, int error);

#endif

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "query.h"

#include <errno.h>

static const struct nla_policy policy[RDMA_NLDEV_ATTR_MAX] = {
	[RDMA_NLDEV_ATTR_DEV_INDEX] = { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_PORT_INDEX] = { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_RES_CM_IDN] = { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_RES_CQN] = { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_RES_CTXN] = { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_RES_LQPN] = { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_RES_MRN] = { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_RES_PDN] = { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_RES_SRQN] = { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_STAT_RES] = { .type = NLA_U32 },
};

int query_open(struct query *query, struct stp_netlink_request *request)
{
	u32 length = stp_min(stp_excess(request->header.nlmsg_len, NLMSG_HDRLEN),
			     sizeof(request->attributes));

	*query = (struct query){ .request = request,
				 .is_dump = request->header.nlmsg_flags & NLM_F_DUMP };
	if (nla_parse(query->attributes, RDMA_NLDEV_ATTR_MAX - 1,
		      (struct nlattr *)request->attributes, (int)length, policy))
		return -EINVAL;
	query->message = nlmsg_alloc();
	return query->message ? 0 : -ENOMEM;
}

void query_close(struct query *query)
{
	nlmsg_free(query->message);
}

u32 query_number(const struct query *query, enum rdma_nldev_attr type, u32 otherwise)
{
	return query->attributes[type] ? nla_get_u32(query->attributes[type]) : otherwise;
}

struct nl_msg *query_begin_bare(struct query *query)
{
	*nlmsg_hdr(query->message) = (struct nlmsghdr){
		.nlmsg_len = NLMSG_HDRLEN,
		.nlmsg_type = query->request->header.nlmsg_type,
		.nlmsg_flags = query->is_dump ? NLM_F_MULTI : 0,
		.nlmsg_seq = query->request->header.nlmsg_seq,
		.nlmsg_pid = query->request->port,
	};
	return query->message;
}

struct nl_msg *query_begin(struct query *query)
{
	struct nl_msg *message = query_begin_bare(query);

	nla_put_u32(message, RDMA_NLDEV_ATTR_DEV_INDEX, query->index);
	nla_put_string(message, RDMA_NLDEV_ATTR_DEV_NAME, query->name);
	return message;
}

/* The stream remembers a failure. */
void query_send(struct query *query)
{
	const struct nlmsghdr *header = nlmsg_hdr(query->message);

	(void)fwrite(header, header->nlmsg_len, 1, query->answer);
	query->num_messages++;
}

void query_conclude(struct query *query, int error)
{
	struct nlmsgerr verdict = { error, query->request->header };
	struct nlmsghdr *header = nlmsg_hdr(query_begin_bare(query));

	if (query->is_dump && !error) {
		header->nlmsg_type = NLMSG_DONE;
		nlmsg_append(query->message, &error, sizeof(error), NLMSG_ALIGNTO);
	} else if (error || verdict.msg.nlmsg_flags & NLM_F_ACK) {
		header->nlmsg_type = NLMSG_ERROR;
		header->nlmsg_flags = NLM_F_CAPPED;
		nlmsg_append(query->message, &verdict, sizeof(verdict), NLMSG_ALIGNTO);
	} else {
		return;
	}
	query_send(query);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Carries MADs to stpd, which writes the answers into the descriptor's pipe. */
#include <errno.h>
#include <string.h>

#include "connection.h"
#include "nodes.h"

ssize_t umad_node_write(int fd, const void *buffer, size_t size)
{
	struct stp_request request = { .type = STP_REQUEST_UMAD };
	struct stp_reply reply;
	int error;

	if (size < sizeof(request.umad.header) || size > sizeof(request.umad))
		return -EINVAL;
	memcpy(&request.umad, buffer, size);
	request.umad.header.length = size;
	error = connection_call(&request, &(struct stp_fds){ 1, { fd } }, &reply);
	return error ? error : (ssize_t)size;
}

/*
 * An answer names the agent that asked, so an agent needs no state. Tools register the subnet
 * classes whether or not they use them; only an agent that would serve requests is refused.
 */
static int register_agent(struct ib_user_mad_reg_req *agent)
{
	if (!agent)
		return -EFAULT;
	if (agent->qpn > STP_GSI_QPN)
		return -EINVAL;
	for (size_t i = 0; i < IB_USER_MAD_LONGS_PER_METHOD_MASK; i++) {
		if (agent->method_mask[i])
			return -EOPNOTSUPP;
	}
	agent->id = agent->mgmt_class;
	return 0;
}

int umad_node_ioctl(unsigned int request, void *argument)
{
	switch (request) {
	case IB_USER_MAD_REGISTER_AGENT:
		return register_agent(argument);
	case IB_USER_MAD_UNREGISTER_AGENT:
	case IB_USER_MAD_ENABLE_PKEY:
		return 0;
	default:
		return -ENOTTY;
	}
}

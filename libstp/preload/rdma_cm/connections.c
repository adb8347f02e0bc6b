// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The commands that make and end connections. They are checked here, so that none need wait. */
#include <errno.h>
#include <infiniband/verbs.h>

#include "call.h"
#include "describe.h"
#include "ids.h"

static const char too_much_data[] = "the private data is longer than its message can carry";

static bool is_datagram(const struct call *call)
{
	return call->options->qp_type == IB_UVERBS_QPT_UD;
}

static bool is_in(const struct call *call, enum stp_cm_state state)
{
	return call->record.has_connection && call->record.connection.state == state;
}

static int send_with(struct call *call, u32 code, const struct rdma_ucm_conn_param *param)
{
	return id_send(call->session, call->id, (struct stp_cm_command){ code, .param = *param });
}

static int send_plain(struct call *call, u32 code)
{
	return id_send(call->session, call->id, (struct stp_cm_command){ .code = code });
}

int call_connect(struct call *call)
{
	const struct rdma_ucm_conn_param *param = &call->command.connect.conn_param;
	u32 room = stp_cm_private_size(is_datagram(call) ? STP_CM_SIDR_REQ : STP_CM_REQ);
	int error;

	if (call->id->is_connecting)
		return refuse(call, EINVAL, "an ID makes only one connection");
	if (!call->id->has_route || !param->valid)
		return refuse(call, EINVAL, "the route has not been resolved");
	if (param->private_data_len > room - STP_CM_IP_HEADER_SIZE)
		return refuse(call, EINVAL, too_much_data);
	error = send_with(call, STP_CM_CONNECT, param);
	call->id->is_connecting = !error;
	return error;
}

/* With no parameters, it is the side that connected which accepts the reply. */
int call_accept(struct call *call)
{
	const struct rdma_ucm_conn_param *param = &call->command.accept.conn_param;

	if (!is_in(call, param->valid ? STP_CM_REQ_RECEIVED : STP_CM_REP_RECEIVED))
		return refuse(call, EINVAL,
			      "the ID has nothing to answer, or the peer has given up");
	if (!param->valid)
		return send_plain(call, STP_CM_CONFIRM);
	if (param->private_data_len >
	    stp_cm_private_size(is_datagram(call) ? STP_CM_SIDR_REP : STP_CM_REP)) {
		send_plain(call, STP_CM_REJECT);
		return refuse(call, EINVAL, too_much_data);
	}
	call->id->uid = call->command.accept.uid;
	return send_with(call, STP_CM_ACCEPT, param);
}

int call_reject(struct call *call)
{
	const struct rdma_ucm_reject *given = &call->command.reject;
	struct stp_cm_command command = { STP_CM_REJECT, .reason = given->reason,
					  .param.private_data_len = given->private_data_len };

	if (!call->record.has_connection || call->record.connection.state > STP_CM_REP_RECEIVED)
		return refuse(call, EINVAL, "the ID is not in the middle of connecting");
	if (given->reason && given->reason != STP_CM_REJ_CONSUMER &&
	    given->reason != STP_CM_REJ_VENDOR_OPTION)
		return refuse(call, EINVAL, "a program may give only the reasons 28 and 35");
	if (given->private_data_len >
	    stp_cm_private_size(is_datagram(call) ? STP_CM_SIDR_REP : STP_CM_REJ))
		return refuse(call, EINVAL, too_much_data);
	memcpy(command.param.private_data, given->private_data, given->private_data_len);
	return id_send(call->session, call->id, command);
}

int call_disconnect(struct call *call)
{
	return call->id->is_connecting ? send_plain(call, STP_CM_DISCONNECT)
				       : refuse(call, EINVAL, "the ID has never been connected");
}

int call_notify(struct call *call)
{
	int error;

	if (call->command.notify.event != IBV_EVENT_COMM_EST)
		return refuse(call, EINVAL, "the only event that it takes is IBV_EVENT_COMM_EST");
	error = id_call(call->session, call->id,
			(struct stp_cm_command){ .code = STP_CM_ESTABLISH });
	return error == -EINVAL ? refuse(call, EINVAL, "the ID has not accepted a request") : error;
}

int call_qp_attributes(struct call *call)
{
	if (describe_qp(&call->record, call->command.qp_attributes.qp_state,
			&call->response.qp_attributes))
		return 0;
	return refuse(call, EINVAL,
		      "the QP cannot enter that state: the ID has no device yet, or the peer has "
		      "not answered, or the connection has ended");
}

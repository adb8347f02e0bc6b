// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "qp_attributes.h"

#include <errno.h>
#include <infiniband/verbs.h>

#include "device.h"

/* Until this side has made its own offer, it takes the mirror of the other's. */
static u32 responder_resources(const struct stp_cm_connection *connection)
{
	return connection->state == STP_CM_REQ_SENT ? connection->ours.responder_resources
						    : connection->theirs.initiator_depth;
}

static void for_init(const struct id *id, struct ib_uverbs_qp_attr *attr)
{
	attr->qp_attr_mask |= IBV_QP_PKEY_INDEX | IBV_QP_PORT;
	attr->port_num = PORT_NUMBER;
	if (id_is_datagram(id)) {
		attr->qp_attr_mask |= IBV_QP_QKEY;
		attr->qkey = DATAGRAM_QKEY;
		return;
	}
	attr->qp_attr_mask |= IBV_QP_ACCESS_FLAGS;
	if (!id->connection)
		return;
	attr->qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
	if (responder_resources(id->connection))
		attr->qp_access_flags |= IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
}

static int for_rtr(const struct id *id, struct ib_uverbs_qp_attr *attr)
{
	attr->qp_attr_mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	attr->path_mtu = id->path.mtu;
	attr->dest_qp_num = id->connection->theirs.qpn;
	attr->rq_psn = id->first_psn;
	if (id->qp_type == IB_UVERBS_QPT_RC) {
		attr->qp_attr_mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
		attr->max_dest_rd_atomic = responder_resources(id->connection);
	}
	return device_address(id, &id->ends.remote, &attr->ah_attr);
}

static void for_rts(const struct id *id, struct ib_uverbs_qp_attr *attr)
{
	const struct stp_cm_connection *connection = id->connection;

	attr->qp_attr_mask |= IBV_QP_SQ_PSN;
	attr->sq_psn = connection->theirs.psn;
	if (id->qp_type != IB_UVERBS_QPT_RC)
		return;
	attr->qp_attr_mask |=
		IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
	attr->timeout = id->path.ack_timeout;
	attr->retry_cnt = connection->path.retry_count;
	attr->rnr_retry = connection->theirs.rnr_retry_count;
	attr->max_rd_atomic = connection->theirs.responder_resources;
}

int qp_attributes(const struct id *id, u32 state, struct ib_uverbs_qp_attr *attr)
{
	const struct stp_cm_connection *connection = id_is_datagram(id) ? NULL : id->connection;

	if (!id_has_device(id) || state > IBV_QPS_ERR ||
	    (connection && connection->state > STP_CM_DREQ_RECEIVED))
		return -EINVAL;
	attr->qp_state = state;
	attr->qp_attr_mask = IBV_QP_STATE;
	if (!connection || state == IBV_QPS_INIT) {
		for_init(id, attr);
		return 0;
	}
	if (connection->state == STP_CM_REQ_SENT)
		return -EINVAL;
	if (state == IBV_QPS_RTR)
		return for_rtr(id, attr);
	if (state != IBV_QPS_RTS)
		return -EINVAL;
	for_rts(id, attr);
	return 0;
}

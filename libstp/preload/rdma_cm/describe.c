// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "describe.h"

#include <endian.h>
#include <infiniband/verbs.h>

#define PORT_NUMBER	 1
#define SELECTOR_EXACTLY 2
#define RATE_100_GBPS	 16
#define NO_DEVICE_INDEX	 UINT32_MAX

static struct ib_user_path_rec path_record(const struct stp_cm_path *path)
{
	return (struct ib_user_path_rec){
		.flow_label = htobe32(path->flow_label),
		.reversible = true,
		.mtu = path->mtu,
		.hop_limit = path->hop_limit,
		.traffic_class = path->traffic_class,
		.mtu_selector = SELECTOR_EXACTLY,
		.rate_selector = SELECTOR_EXACTLY,
		.rate = RATE_100_GBPS,
		.packet_life_time_selector = SELECTOR_EXACTLY,
		.packet_life_time = stp_excess(path->ack_timeout, 1),
	};
}

void describe_route(const struct stp_cm_record *record, bool has_route,
		    struct rdma_ucm_query_route_resp *response)
{
	struct ib_user_path_rec *path = &response->ib_route[0];

	response->src_addr = record->source.v6;
	response->dst_addr = record->destination.v6;
	response->ibdev_index = NO_DEVICE_INDEX;
	if (!record->shows_device)
		return;
	response->node_guid = htobe64(record->device.node_guid);
	response->port_num = PORT_NUMBER;
	response->num_paths = has_route;
	if (has_route)
		*path = path_record(&record->path);
	path->pkey = htobe16(STP_DEFAULT_PKEY);
	memcpy(path->sgid, &record->device.gid, sizeof(path->sgid));
	memcpy(path->dgid, &record->device.remote_gid, sizeof(path->dgid));
}

struct ib_uverbs_ah_attr describe_address(const struct stp_cm_record *record,
					  const struct stp_gid *remote)
{
	struct ib_uverbs_ah_attr address = {
		.grh.flow_label = record->path.flow_label,
		.grh.sgid_index = record->device.gid_index,
		.grh.hop_limit = record->path.hop_limit,
		.grh.traffic_class = record->path.traffic_class,
		.is_global = true,
		.port_num = PORT_NUMBER,
	};

	memcpy(address.grh.dgid, remote, sizeof(*remote));
	return address;
}

/* Until this side has made its own offer, it takes the mirror of the other's. */
static u32 responder_resources(const struct stp_cm_saved *connection)
{
	return connection->state == STP_CM_REQ_SENT ? connection->ours.responder_resources
						    : connection->theirs.initiator_depth;
}

static void for_init(const struct stp_cm_record *record, struct ib_uverbs_qp_attr *attr)
{
	attr->qp_attr_mask |= IBV_QP_PKEY_INDEX | IBV_QP_PORT;
	attr->port_num = PORT_NUMBER;
	if (record->qp_type == IB_UVERBS_QPT_UD) {
		attr->qp_attr_mask |= IBV_QP_QKEY;
		attr->qkey = STP_CM_DATAGRAM_QKEY;
		return;
	}
	attr->qp_attr_mask |= IBV_QP_ACCESS_FLAGS;
	if (!record->has_connection)
		return;
	attr->qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
	if (responder_resources(&record->connection))
		attr->qp_access_flags |= IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
}

static void for_rtr(const struct stp_cm_record *record, struct ib_uverbs_qp_attr *attr)
{
	attr->qp_attr_mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	attr->ah_attr = describe_address(record, &record->device.remote_gid);
	attr->path_mtu = record->path.mtu;
	attr->dest_qp_num = record->connection.theirs.qpn;
	attr->rq_psn = record->first_psn;
	if (record->qp_type == IB_UVERBS_QPT_RC) {
		attr->qp_attr_mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
		attr->max_dest_rd_atomic = responder_resources(&record->connection);
	}
}

static void for_rts(const struct stp_cm_record *record, struct ib_uverbs_qp_attr *attr)
{
	const struct stp_cm_saved *connection = &record->connection;

	attr->qp_attr_mask |= IBV_QP_SQ_PSN;
	attr->sq_psn = connection->theirs.psn;
	if (record->qp_type != IB_UVERBS_QPT_RC)
		return;
	attr->qp_attr_mask |=
		IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
	attr->timeout = record->path.ack_timeout;
	attr->retry_cnt = connection->path.retry_count;
	attr->rnr_retry = connection->theirs.rnr_retry_count;
	attr->max_rd_atomic = connection->theirs.responder_resources;
}

bool describe_qp(const struct stp_cm_record *record, u32 state, struct ib_uverbs_qp_attr *attr)
{
	bool is_connected = record->has_connection && record->qp_type != IB_UVERBS_QPT_UD;

	if (stp_gid_is_zero(&record->ends.local) || state > IBV_QPS_ERR ||
	    (is_connected && record->connection.state > STP_CM_DREQ_RECEIVED))
		return false;
	attr->qp_state = state;
	attr->qp_attr_mask = IBV_QP_STATE;
	if (!is_connected || state == IBV_QPS_INIT) {
		for_init(record, attr);
		return true;
	}
	if (record->connection.state == STP_CM_REQ_SENT)
		return false;
	if (state == IBV_QPS_RTR)
		for_rtr(record, attr);
	else if (state == IBV_QPS_RTS)
		for_rts(record, attr);
	return state == IBV_QPS_RTR || state == IBV_QPS_RTS;
}

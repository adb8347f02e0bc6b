// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "connection.h"

#include <stdlib.h>

#include "buffer.h"
#include "check.h"

#define READS_IN_FLIGHT	 16
#define ACK_TIMEOUT_67MS 14
#define RNR_TIMER_640US	 12
#define RNR_FOREVER	 7
#define MOST_RETRIES	 7
#define FEW_RETRIES	 2

struct qp_address {
	union ibv_gid gid;
	uint64_t qpn;
};

static struct ibv_cq *create_cq(struct connection *connection)
{
	struct ibv_cq *cq = ibv_create_cq(connection->endpoint->context, QUEUE_DEPTH, connection,
					  connection->channel, 0);

	check(cq);
	return cq;
}

static void create_qp(struct connection *connection)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.send_cq = connection->sends.cq,
		.recv_cq = connection->receives.cq,
		.cap.max_send_wr = QUEUE_DEPTH,
		.cap.max_recv_wr = QUEUE_DEPTH,
		.cap.max_send_sge = MAX_SGES,
		.cap.max_recv_sge = MAX_SGES,
		.cap.max_inline_data = MAX_INLINE,
	};

	connection->qp = ibv_create_qp(connection->endpoint->pd, &attr);
	check(connection->qp);
}

static void move_to_init(struct connection *connection)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = PORT_NUMBER,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ,
	};
	int mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;

	check_ok(ibv_modify_qp(connection->qp, &attr, mask));
}

static void move_to_rtr(struct connection *connection, const struct qp_address *peer, uint32_t psn)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.path_mtu = connection->endpoint->mtu,
		.dest_qp_num = peer->qpn,
		.rq_psn = psn,
		.max_dest_rd_atomic = READS_IN_FLIGHT,
		.min_rnr_timer = RNR_TIMER_640US,
		.ah_attr.is_global = 1,
		.ah_attr.port_num = PORT_NUMBER,
		.ah_attr.grh.dgid = peer->gid,
		.ah_attr.grh.sgid_index = connection->endpoint->gid_index,
		.ah_attr.grh.hop_limit = 64,
	};
	int mask = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
		   IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;

	check_ok(ibv_modify_qp(connection->qp, &attr, mask));
}

static void move_to_rts(struct connection *connection, const struct connection_options *options)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTS,
		.sq_psn = options->first_psn,
		.timeout = ACK_TIMEOUT_67MS,
		.retry_cnt = options->few_retries ? FEW_RETRIES : MOST_RETRIES,
		.rnr_retry = options->no_rnr_retry ? 0 : RNR_FOREVER,
		.max_rd_atomic = READS_IN_FLIGHT,
	};
	int mask = IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
		   IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;

	check_ok(ibv_modify_qp(connection->qp, &attr, mask));
}

struct connection *connection_open(struct endpoint *self, const struct connection_options *options)
{
	static const struct connection_options usual;
	struct connection *connection = calloc(1, sizeof(*connection));
	struct qp_address ours, theirs;

	check(connection);
	if (!options)
		options = &usual;
	connection->endpoint = self;
	if (options->events) {
		connection->channel = ibv_create_comp_channel(self->context);
		check(connection->channel);
	}
	connection->sends.cq = create_cq(connection);
	connection->receives.cq = create_cq(connection);
	create_qp(connection);

	ours.qpn = connection->qp->qp_num;
	check_ok(ibv_query_gid(self->context, PORT_NUMBER, self->gid_index, &ours.gid));
	move_to_init(connection);
	exchange(self, &ours, &theirs, sizeof(ours));
	move_to_rtr(connection, &theirs, options->first_psn);
	move_to_rts(connection, options);
	barrier(self);
	return connection;
}

void connection_close(struct connection *connection)
{
	struct ibv_wc leftover;

	check_equal(ibv_poll_cq(connection->sends.cq, 1, &leftover), 0);
	check_equal(ibv_poll_cq(connection->receives.cq, 1, &leftover), 0);
	check_ok(ibv_destroy_qp(connection->qp));
	check_ok(ibv_destroy_cq(connection->sends.cq));
	check_ok(ibv_destroy_cq(connection->receives.cq));
	if (connection->channel)
		check_ok(ibv_destroy_comp_channel(connection->channel));
	free(connection);
}

enum ibv_qp_state connection_state(const struct connection *connection)
{
	struct ibv_qp_init_attr init_attr;
	struct ibv_qp_attr attr;

	check_ok(ibv_query_qp(connection->qp, &attr, IBV_QP_STATE, &init_attr));
	return attr.qp_state;
}

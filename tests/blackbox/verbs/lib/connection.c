// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "connection.h"

#include <stdio.h>
#include <stdlib.h>

#include "buffer.h"
#include "check.h"
#include "work.h"

#define READS_IN_FLIGHT	 16
#define ACK_TIMEOUT_67MS 14
#define RNR_TIMER_640US	 12
#define RNR_FOREVER	 7
#define MOST_RETRIES	 7
#define FEW_RETRIES	 2

static const struct connection_options usual;

static struct ibv_cq *create_cq(struct connection *connection)
{
	struct ibv_cq *cq = ibv_create_cq(connection->endpoint->context, QUEUE_DEPTH, connection,
					  connection->channel, 0);

	check(cq);
	return cq;
}

static void create_qp(struct connection *connection, const struct connection_options *options)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = options->type ? options->type : IBV_QPT_RC,
		.send_cq = connection->sends.cq,
		.recv_cq = connection->receives.cq,
		.srq = options->srq,
		.cap.max_send_wr = QUEUE_DEPTH,
		.cap.max_recv_wr = QUEUE_DEPTH,
		.cap.max_send_sge = MAX_SGES,
		.cap.max_recv_sge = MAX_SGES,
		.cap.max_inline_data = MAX_INLINE,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = options->pd ? options->pd : connection->endpoint->pd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_ATOMIC_WRITE,
	};

	if (options->builders)
		attr.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	connection->qp = ibv_create_qp_ex(connection->endpoint->context, &attr);
	check(connection->qp);
}

static void move_to_init(struct connection *connection)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = PORT_NUMBER,
		.qp_access_flags =
			IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC,
		.qkey = QKEY,
	};
	int mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT;

	mask |= connection->qp->qp_type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS;
	check_ok(ibv_modify_qp(connection->qp, &attr, mask));
}

struct ibv_ah_attr path_to(const struct endpoint *self, union ibv_gid gid)
{
	return (struct ibv_ah_attr){
		.is_global = 1,
		.port_num = PORT_NUMBER,
		.grh = { .dgid = gid, .sgid_index = self->gid_index, .hop_limit = 64 },
	};
}

static void move_to_rtr(struct connection *connection, uint32_t psn)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.path_mtu = connection->endpoint->mtu,
		.dest_qp_num = connection->peer.qpn,
		.rq_psn = psn,
		.max_dest_rd_atomic = READS_IN_FLIGHT,
		.min_rnr_timer = RNR_TIMER_640US,
		.ah_attr = path_to(connection->endpoint, connection->peer.gid),
	};
	int mask = IBV_QP_STATE;

	if (connection->qp->qp_type != IBV_QPT_UD)
		mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	if (connection->qp->qp_type == IBV_QPT_RC)
		mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	check_ok(ibv_modify_qp(connection->qp, &attr, mask));
}

static void move_to_rts(struct connection *connection, const struct connection_options *options)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTS,
		.sq_psn = options->first_psn,
		.timeout = setting_or("STP_TEST_ACK_TIMEOUT", ACK_TIMEOUT_67MS),
		.retry_cnt = options->few_retries ? FEW_RETRIES : MOST_RETRIES,
		.rnr_retry = options->no_rnr_retry ? 0 : RNR_FOREVER,
		.max_rd_atomic = options->no_reads ? 0 : READS_IN_FLIGHT,
	};
	int mask = IBV_QP_STATE | IBV_QP_SQ_PSN;

	if (connection->qp->qp_type == IBV_QPT_RC)
		mask |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			IBV_QP_MAX_QP_RD_ATOMIC;
	check_ok(ibv_modify_qp(connection->qp, &attr, mask));
}

struct connection *connection_create(struct endpoint *self,
				     const struct connection_options *options)
{
	struct connection *connection = calloc(1, sizeof(*connection));

	check(connection);
	if (!options)
		options = &usual;
	connection->endpoint = self;
	if (options->events) {
		connection->channel = ibv_create_comp_channel(self->context);
		check(connection->channel);
	}
	connection->sends.cq = create_cq(connection);
	connection->receives.cq = options->receive_cq ? options->receive_cq : create_cq(connection);
	create_qp(connection, options);
	return connection;
}

void connection_start(struct connection *connection, const struct connection_options *options)
{
	if (!options)
		options = &usual;
	move_to_init(connection);
	move_to_rtr(connection, options->first_psn);
	if (!options->stays_in_rtr)
		move_to_rts(connection, options);
}

static struct qp_address own_address(const struct connection *connection)
{
	return (struct qp_address){ endpoint_gid(connection->endpoint), connection->qp->qp_num };
}

void connection_establish(struct connection *connection, const struct connection_options *options)
{
	struct endpoint *self = connection->endpoint;
	struct qp_address ours = own_address(connection);

	exchange(self, &ours, &connection->peer, sizeof(ours));
	connection_start(connection, options);
	barrier(self);
}

struct connection *connection_open(struct endpoint *self, const struct connection_options *options)
{
	struct connection *connection = connection_create(self, options);

	connection_establish(connection, options);
	return connection;
}

struct connection *connection_loop(struct endpoint *self, const struct connection_options *options)
{
	struct connection *connection = connection_create(self, options);

	connection->peer = own_address(connection);
	connection_start(connection, options);
	return connection;
}

void connection_move(struct connection *connection, enum ibv_qp_state state)
{
	check_ok(ibv_modify_qp(connection->qp, &(struct ibv_qp_attr){ .qp_state = state },
			       IBV_QP_STATE));
	if (state == IBV_QPS_ERR && getenv("STP_LOG"))
		fprintf(stderr, "audit: flushing 0x%x\n", connection->qp->qp_num);
}

void connection_close(struct connection *connection)
{
	check_empty(connection->sends.cq);
	check_empty(connection->receives.cq);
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

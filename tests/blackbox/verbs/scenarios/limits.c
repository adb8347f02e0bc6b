// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Each advertised limit is reached by itself, and one more is refused. */
#include <stdlib.h>

#include "../scenario.h"

/* What the objects being counted are made from. */
struct stock {
	struct endpoint *self;
	struct ibv_device_attr limits;
	struct ibv_cq *cq;
	struct ibv_ah_attr path;
};

static struct stock stock_open(struct endpoint *self)
{
	struct stock stock = { .self = self, .path = path_to(self, endpoint_gid(self)) };

	check_ok(ibv_query_device(self->context, &stock.limits));
	stock.cq = ibv_create_cq(self->context, 2 * stock.limits.max_qp_wr, NULL, NULL, 0);
	check(stock.cq);
	return stock;
}

static struct ibv_qp *create_qp(struct stock *stock, enum ibv_qp_type type, struct ibv_qp_cap cap)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = stock->cq, .recv_cq = stock->cq, .cap = cap, .qp_type = type
	};

	return ibv_create_qp(stock->self->pd, &attr);
}

static struct ibv_srq *create_srq(struct stock *stock, uint32_t depth, uint32_t sges)
{
	return ibv_create_srq(stock->self->pd,
			      &(struct ibv_srq_init_attr){ .attr = { depth, sges, 0 } });
}

/* `room` is the limit less those that exist already. */
#define EXHAUST(room, constructor, destructor)                    \
	do {                                                      \
		int count_ = (room);                              \
		void **objects_ = calloc(count_, sizeof(void *)); \
                                                                  \
		check(objects_);                                  \
		for (int i_ = 0; i_ < count_; i_++)               \
			check(objects_[i_] = (constructor));      \
		check_refused(constructor, ENOMEM);               \
		check_ok(destructor(objects_[0]));                \
		check(objects_[0] = (constructor));               \
		for (int i_ = 0; i_ < count_; i_++)               \
			check_ok(destructor(objects_[i_]));       \
		free(objects_);                                   \
	} while (0)

SCENARIO(limits, object_counts)
{
	struct stock stock = stock_open(self);
	const struct ibv_device_attr *limits = &stock.limits;

	check(limits->max_qp >= 65536 && limits->max_mr >= 262144);
	if (self->initiator) {
		EXHAUST(limits->max_pd - 1, ibv_alloc_pd(self->context), ibv_dealloc_pd);
		EXHAUST(limits->max_cq - 1, ibv_create_cq(self->context, 1, NULL, NULL, 0),
			ibv_destroy_cq);
		EXHAUST(limits->max_qp,
			create_qp(&stock, IBV_QPT_RC, (struct ibv_qp_cap){ 1, 1, 1, 1, 0 }),
			ibv_destroy_qp);
		EXHAUST(limits->max_srq, create_srq(&stock, 1, 1), ibv_destroy_srq);
	} else {
		EXHAUST(limits->max_mr, ibv_reg_mr(self->pd, &stock, 1, 0), ibv_dereg_mr);
		EXHAUST(limits->max_mw, ibv_alloc_mw(self->pd, IBV_MW_TYPE_2), ibv_dealloc_mw);
		EXHAUST(limits->max_ah, ibv_create_ah(self->pd, &stock.path), ibv_destroy_ah);
	}
	check_ok(ibv_destroy_cq(stock.cq));
	check_device_works(self);
}

static int attach(struct ibv_qp *qp, int group,
		  int (*verb)(struct ibv_qp *, const union ibv_gid *, uint16_t))
{
	return verb(qp, &(union ibv_gid){ .raw = { [10] = 0xff, 0xff, 239, 1, group >> 8, group } },
		    0);
}

SCENARIO(limits, multicast_counts)
{
	struct stock stock = stock_open(self);
	int groups = stock.limits.max_mcast_grp, members = stock.limits.max_mcast_qp_attach;
	struct ibv_qp **qps = calloc(members + 1, sizeof(void *));

	check(qps && groups * members == stock.limits.max_total_mcast_qp_attach);
	for (int i = 0; i <= members; i++) {
		check(qps[i] = create_qp(&stock, IBV_QPT_UD, (struct ibv_qp_cap){ 1, 1, 1, 1, 0 }));
		for (int group = 0; group <= groups; group++)
			check_equal(attach(qps[i], group, ibv_attach_mcast),
				    i < members && group < groups ? 0 : ENOMEM);
	}
	for (int i = 0; i <= members; i++) {
		for (int group = 0; i < members && group < groups; group++)
			check_ok(attach(qps[i], group, ibv_detach_mcast));
		check_ok(ibv_destroy_qp(qps[i]));
	}
	free(qps);
	check_ok(ibv_destroy_cq(stock.cq));
}

#define ADVERTISED_INLINE 512

static void check_sizes_beyond(struct stock *stock, struct ibv_qp_cap most)
{
	const struct ibv_device_attr *limits = &stock->limits;
	uint32_t *fields[] = { &most.max_send_wr, &most.max_recv_wr, &most.max_send_sge,
			       &most.max_recv_sge, &most.max_inline_data };

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		++*fields[i];
		check_refused(create_qp(stock, IBV_QPT_RC, most), EINVAL);
		--*fields[i];
	}
	check_refused(create_srq(stock, limits->max_srq_wr + 1, 1), EINVAL);
	check_refused(create_srq(stock, 1, limits->max_srq_sge + 1), EINVAL);
	check_refused(ibv_create_cq(stock->self->context, limits->max_cqe + 1, NULL, NULL, 0),
		      EINVAL);
}

static void fill_srq(struct stock *stock, struct ibv_recv_wr *receive)
{
	struct ibv_srq *srq =
		create_srq(stock, stock->limits.max_srq_wr, stock->limits.max_srq_sge);
	struct ibv_recv_wr *bad;

	check(srq);
	for (int i = 0; i <= stock->limits.max_srq_wr; i++)
		check_equal(ibv_post_srq_recv(srq, receive, &bad),
			    i < stock->limits.max_srq_wr ? 0 : ENOMEM);
	check_ok(ibv_destroy_srq(srq));
}

/* Both queues are filled with the longest lists, of which the sends' go inline. */
static void fill_queues(struct stock *stock, struct ibv_qp *qp, uint32_t depth)
{
	const size_t part = ADVERTISED_INLINE / MAX_SGES;
	struct buffer buffer = buffer_create(stock->self, ADVERTISED_INLINE);
	struct ibv_sge list[MAX_SGES];
	struct ibv_recv_wr *bad_receive, receive = { .sg_list = list, .num_sge = MAX_SGES };
	struct ibv_send_wr *bad_send, send = { .sg_list = list,
					       .num_sge = MAX_SGES,
					       .opcode = IBV_WR_SEND,
					       .send_flags = IBV_SEND_INLINE | IBV_SEND_SIGNALED };

	for (size_t i = 0; i < MAX_SGES; i++)
		list[i] = buffer_sge(&buffer, i * part, part);
	fill_srq(stock, &receive);
	for (uint32_t i = 0; i <= depth; i++)
		check_equal(ibv_post_recv(qp, &receive, &bad_receive), i < depth ? 0 : ENOMEM);
	for (uint32_t i = 0; i <= depth; i++)
		check_equal(ibv_post_send(qp, &send, &bad_send), i < depth ? 0 : ENOMEM);
	for (uint32_t i = 0; i < 2 * depth; i++) {
		struct ibv_wc wc = await_completion(stock->cq);

		check_status(&wc, IBV_WC_SUCCESS);
		check(wc.opcode == IBV_WC_SEND || wc.byte_len == ADVERTISED_INLINE);
	}
	buffer_destroy(&buffer);
}

SCENARIO(limits, queue_sizes)
{
	struct stock stock = stock_open(self);
	uint32_t depth = stock.limits.max_qp_wr, sges = stock.limits.max_sge;
	struct ibv_qp_cap most = { depth, depth, sges, sges, ADVERTISED_INLINE };
	struct connection connection = { .endpoint = self,
					 .qp = create_qp(&stock, IBV_QPT_RC, most) };

	check(depth >= 16384 && sges == MAX_SGES && connection.qp);
	check_sizes_beyond(&stock, most);
	connection_establish(&connection, NULL);
	fill_queues(&stock, connection.qp, depth);
	barrier(self);
	check_ok(ibv_destroy_qp(connection.qp));
	check_ok(ibv_destroy_cq(stock.cq));
}

/* Receives that are flushed at once fill the CQ. Each QP gives as many as its queue holds. */
SCENARIO(limits, largest_cq)
{
	struct stock stock = stock_open(self);
	int entries = stock.limits.max_cqe, depth = stock.limits.max_qp_wr;
	struct connection *fillers = calloc(entries / depth + 1, sizeof(*fillers));

	check(fillers && entries >= 65536);
	check_ok(ibv_resize_cq(stock.cq, entries));
	for (int i = 0; i <= entries; i++) {
		struct connection *filler = &fillers[i / depth];

		if (!filler->qp) {
			filler->endpoint = self;
			check(filler->qp = create_qp(&stock, IBV_QPT_UD,
						     (struct ibv_qp_cap){ 1, depth, 1, 1, 0 }));
			connection_start(filler, NULL);
			connection_move(filler, IBV_QPS_ERR);
			check_silent(self->context->async_fd);
		}
		post_receive_list(filler, NULL, 0);
	}
	expect_async_event(self, IBV_EVENT_CQ_ERR, stock.cq);
	for (int i = 0; i < entries; i++)
		check_equal(await_completion(stock.cq).wr_id, i % depth);
	for (int i = 0; i <= entries / depth; i++)
		check_ok(ibv_destroy_qp(fillers[i].qp));
	free(fillers);
	check_ok(ibv_destroy_cq(stock.cq));
}

SCENARIO(limits, outstanding_reads)
{
	struct stock stock = stock_open(self);
	struct lane lane = lane_open(self, SHORT_MESSAGE, NULL);
	int most = stock.limits.max_qp_rd_atom;

	check(most >= 128 && most == stock.limits.max_qp_init_rd_atom);
	connection_move(lane.connection, IBV_QPS_SQD);
	for (int count = most + 1; count >= most; count--) {
		struct ibv_qp_attr attr = { .max_rd_atomic = count, .max_dest_rd_atomic = count };

		check_equal(ibv_modify_qp(lane.qp, &attr, IBV_QP_MAX_QP_RD_ATOMIC),
			    count > most ? EINVAL : 0);
		check_equal(ibv_modify_qp(lane.qp, &attr, IBV_QP_MAX_DEST_RD_ATOMIC),
			    count > most ? EINVAL : 0);
	}
	barrier(self);
	for (int i = 0; !self->initiator && i < 2 * most; i++)
		lane_post(&lane, IBV_WR_RDMA_READ, SHORT_MESSAGE);
	connection_move(lane.connection, IBV_QPS_RTS);
	expect_all_sends(lane.connection, IBV_WC_SUCCESS);
	pattern_check(lane.buffer.bytes, SHORT_MESSAGE, lane.seed, 0);
	lane_close(&lane);
	check_ok(ibv_destroy_cq(stock.cq));
}

SCENARIO(driven, longest_message)
{
	struct ibv_port_attr port;
	struct lane lane;
	size_t longest;

	check_ok(ibv_query_port(self->context, PORT_NUMBER, &port));
	longest = port.max_msg_sz;
	check(longest >= 2 * GIB);
	lane = lane_open(self, longest + 1, NULL);
	if (self->initiator) {
		lane_run(&lane, IBV_WR_SEND, longest, IBV_WC_SUCCESS);
		lane_run(&lane, IBV_WR_SEND, longest + 1, IBV_WC_LOC_LEN_ERR);
	} else {
		lane_offer(&lane, longest);
		lane_expect(&lane, longest);
	}
	lane_close(&lane);
}

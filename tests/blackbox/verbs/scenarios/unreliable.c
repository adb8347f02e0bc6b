// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* UC, and UD with its address handles and multicast. */
#include <arpa/inet.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../scenario.h"

#define GRH	      sizeof(struct ibv_grh)
#define MULTICAST_QPN 0xffffff
#define MAX_MTU	      4096

static const struct connection_options uc = { .type = IBV_QPT_UC }, ud = { .type = IBV_QPT_UD };

SCENARIO(lossless, uc_messages)
{
	const size_t lengths[] = { 0, 1, 1024, 4097, LONG_MESSAGE };
	struct bundle bundle = bundle_open(self, &uc);
	struct ibv_send_wr *bad, read = { .opcode = IBV_WR_RDMA_READ };

	check_equal(ibv_post_send(bundle.connection[0]->qp, &read, &bad), EINVAL);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		run_on_each(&bundle,
			    (struct transfer){ lengths[i], IBV_WR_SEND_WITH_IMM, 0, 3, 2 });
		run_on_each(&bundle,
			    (struct transfer){ lengths[i], IBV_WR_RDMA_WRITE_WITH_IMM, 0, 2, 0 });
	}
	bundle_close(&bundle);
}

/* Far more than a socket or a ring holds. */
#define FLOOD_MESSAGES 128
#define FLOOD_LENGTH   (256 * KIB)

static struct lane prepare_flood(struct endpoint *self)
{
	struct lane lane = lane_open(self, FLOOD_LENGTH, &uc);

	for (int i = 0; !self->initiator && i < FLOOD_MESSAGES; i++)
		lane_offer(&lane, FLOOD_LENGTH);
	barrier(self);
	return lane;
}

static void post_flood(struct lane *lane)
{
	for (int i = 0; i < FLOOD_MESSAGES; i++)
		lane_post(lane, IBV_WR_SEND, FLOOD_LENGTH);
}

static void finish_flood(struct lane *lane)
{
	struct connection *connection = lane->connection;

	while (connection->receives.completed < connection->receives.posted)
		check_equal(expect_receive(connection, IBV_WC_SUCCESS).byte_len, FLOOD_LENGTH);
	expect_all_sends(connection, IBV_WC_SUCCESS);
	lane_close(lane);
}

SCENARIO(single, uc_flood)
{
	struct lane lane = prepare_flood(self);

	if (self->initiator)
		post_flood(&lane);
	finish_flood(&lane);
}

/* Time in which nothing was sent does not count against a receiver that is then slow to wake. */
SCENARIO(single, uc_flood_after_idling)
{
	const int beyond_timeout_usec = 300000;
	struct lane lane = prepare_flood(self);
	pid_t peer = getpid();

	exchange(self, &peer, &peer, sizeof(peer));
	if (self->initiator) {
		check(!kill(peer, SIGSTOP));
		usleep(beyond_timeout_usec);
		post_flood(&lane);
		check_empty(lane.connection->receives.cq);
		check(!kill(peer, SIGCONT));
	}
	barrier(self);
	finish_flood(&lane);
}

static void await_byte(const uint8_t *byte)
{
	time_t deadline = new_deadline();

	while (__atomic_load_n(byte, __ATOMIC_ACQUIRE) == BLANK) {
		check_deadline(deadline, "a WRITE to land");
		sched_yield();
	}
}

/* A SEND with no receive and a WRITE with a wrong key vanish, and neither end hears of it. */
SCENARIO(lossless, uc_drops)
{
	struct lane lane = lane_open(self, SHORT_MESSAGE, &uc);

	if (self->initiator) {
		lane_post(&lane, IBV_WR_SEND, SHORT_MESSAGE);
		post(lane.connection, IBV_WR_RDMA_WRITE, lane_sge(&lane, SHORT_MESSAGE),
		     (struct remote){ lane.remote.address, lane.remote.rkey ^ 1 });
		lane_post(&lane, IBV_WR_RDMA_WRITE, 1);
		expect_all_sends(lane.connection, IBV_WC_SUCCESS);
	} else {
		await_byte(lane.buffer.bytes);
		blank_check(lane.buffer.bytes + 1, SHORT_MESSAGE - 1, "a buffer with a wrong key");
		lane_offer(&lane, SHORT_MESSAGE);
	}
	barrier(self);
	if (self->initiator)
		lane_run(&lane, IBV_WR_SEND, 2, IBV_WC_SUCCESS);
	else
		lane_expect(&lane, 2);
	lane_close(&lane);
}

/*
 * The sender recovers, and the shared receive that was left half filled is not lost to its queue.
 * With pinned pages the message is not cut at all.
 */
SCENARIO(single, uc_message_cut_short)
{
	struct ibv_srq *srq =
		ibv_create_srq(self->pd, &(struct ibv_srq_init_attr){ .attr = { 1, 1, 0 } });
	struct lane lane = lane_open(
		self, LONG_MESSAGE, &(struct connection_options){ .type = IBV_QPT_UC, .srq = srq });
	void *page = (void *)((uintptr_t)(lane.buffer.bytes + LONG_MESSAGE / 2) & -getpagesize());
	struct ibv_sge sge = lane_sge(&lane, LONG_MESSAGE);
	struct ibv_recv_wr *bad, receive = { .sg_list = &sge, .num_sge = 1 };

	check_ok(ibv_post_srq_recv(srq, &receive, &bad));
	barrier(self);
	if (self->initiator) {
		check_ok(mprotect(page, 1, PROT_NONE));
		lane_run(&lane, IBV_WR_SEND, LONG_MESSAGE,
			 self->pins_memory ? IBV_WC_SUCCESS : IBV_WC_LOC_PROT_ERR);
		check_ok(mprotect(page, 1, PROT_READ | PROT_WRITE));
	}
	if (self->pins_memory) {
		if (!self->initiator)
			check_equal(await_completion(lane.qp->recv_cq).byte_len, LONG_MESSAGE);
	} else if (self->initiator) {
		connection_move(lane.connection, IBV_QPS_RTS);
		lane.remote.address += LONG_MESSAGE - 1;
		lane_run(&lane, IBV_WR_RDMA_WRITE, 1, IBV_WC_SUCCESS);
	} else {
		await_byte(lane.buffer.bytes + LONG_MESSAGE - 1);
		connection_move(lane.connection, IBV_QPS_RESET);
		check_ok(ibv_post_srq_recv(srq, &receive, &bad));
	}
	lane_close(&lane);
	check_ok(ibv_destroy_srq(srq));
}

static struct ibv_ah *create_ah(struct endpoint *self, union ibv_gid gid)
{
	struct ibv_ah_attr path = path_to(self, gid);
	struct ibv_ah *ah = ibv_create_ah(self->pd, &path);

	check(ah);
	return ah;
}

struct destination {
	struct ibv_ah *ah;
	uint32_t qpn;
	uint32_t qkey;
};

/* The immediate is the length. */
static void send_datagram(struct lane *lane, struct destination to, size_t length,
			  enum ibv_wc_status status)
{
	struct ibv_sge sge = lane_sge(lane, length);

	pattern_fill(lane->buffer.bytes, length, lane->seed, 0);
	post_request(lane->connection, &(struct ibv_send_wr){
					       .opcode = IBV_WR_SEND_WITH_IMM,
					       .imm_data = htonl(length),
					       .sg_list = &sge,
					       .num_sge = 1,
					       .wr.ud = { to.ah, to.qpn, to.qkey },
				       });
	expect_send(lane->connection, status);
}

/* In the upper half of the buffer, so that the lower is free for sending. */
static struct ibv_grh *landing_place(const struct lane *lane)
{
	return (struct ibv_grh *)((uintptr_t)(lane->buffer.bytes + MAX_MTU + 16) & -8);
}

static struct lane open_datagram_lane(struct endpoint *self)
{
	return lane_open(self, 3 * MAX_MTU, &ud);
}

static void offer_datagram(struct lane *lane)
{
	post_receive(lane->connection, (struct ibv_sge){ (uintptr_t)landing_place(lane),
							 GRH + MAX_MTU, lane->buffer.mr->lkey });
}

static struct ibv_wc expect_datagram(struct lane *lane, const struct lane *from, size_t length)
{
	struct ibv_wc wc = expect_receive(lane->connection, IBV_WC_SUCCESS);

	check_equal(wc.byte_len, GRH + length);
	check_equal(wc.wc_flags, IBV_WC_GRH | IBV_WC_WITH_IMM);
	check_equal(ntohl(wc.imm_data), length);
	check_equal(wc.src_qp, from->connection->peer.qpn);
	pattern_check((uint8_t *)landing_place(lane) + GRH, length, from->seed, 0);
	return wc;
}

/* The target knows where to answer only from the completion and the GRH. */
static void echo_datagram(struct endpoint *self, struct lane *lane, size_t length)
{
	struct destination peer = { NULL, lane->connection->peer.qpn, QKEY };
	struct ibv_wc wc;

	offer_datagram(lane);
	barrier(self);
	if (self->initiator) {
		peer.ah = create_ah(self, lane->connection->peer.gid);
		send_datagram(lane, peer, length, IBV_WC_SUCCESS);
		expect_datagram(lane, lane, length);
	} else {
		wc = expect_datagram(lane, lane, length);
		peer.ah = ibv_create_ah_from_wc(self->pd, &wc, landing_place(lane), PORT_NUMBER);
		check(peer.ah);
		send_datagram(lane, peer, length, IBV_WC_SUCCESS);
	}
	check_ok(ibv_destroy_ah(peer.ah));
}

SCENARIO(lossless, ud_echo)
{
	const size_t lengths[] = { 0, 1, SHORT_MESSAGE, 128 << self->mtu };
	struct lane lane = open_datagram_lane(self);

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		echo_datagram(self, &lane, lengths[i]);
	lane_close(&lane);
}

static void send_flawed_datagrams(struct endpoint *self, struct lane *lane)
{
	const struct qp_address *peer = &lane->connection->peer;
	struct destination to = { create_ah(self, peer->gid), peer->qpn, QKEY };

	send_datagram(lane, (struct destination){ to.ah, to.qpn, QKEY + 1 }, 1, IBV_WC_SUCCESS);
	send_datagram(lane, to, (128 << self->mtu) + 1, IBV_WC_LOC_LEN_ERR);
	check_equal(connection_state(lane->connection), IBV_QPS_SQE);
	send_datagram(lane, to, 2, IBV_WC_WR_FLUSH_ERR);
	connection_move(lane->connection, IBV_QPS_RTS);
	send_datagram(lane, to, 3, IBV_WC_SUCCESS);
	check_ok(ibv_destroy_ah(to.ah));
}

/* Of the whole port, which other pairs may be using. */
static uint32_t qkey_violations(struct endpoint *self)
{
	struct ibv_port_attr port;

	check_ok(ibv_query_port(self->context, PORT_NUMBER, &port));
	return port.qkey_viol_cntr;
}

SCENARIO(lossless, ud_errors)
{
	struct lane lane = open_datagram_lane(self);
	uint32_t earlier = qkey_violations(self);

	offer_datagram(&lane);
	barrier(self);
	if (self->initiator) {
		send_flawed_datagrams(self, &lane);
	} else {
		expect_datagram(&lane, &lane, 3);
		check(qkey_violations(self) > earlier);
	}
	lane_close(&lane);
}

static void send_unreliably(struct lane *lane, size_t length)
{
	const struct qp_address *peer = &lane->connection->peer;
	struct destination to = { NULL, peer->qpn, QKEY };

	if (lane->qp->qp_type == IBV_QPT_UC) {
		lane_run(lane, IBV_WR_SEND, length, IBV_WC_SUCCESS);
		return;
	}
	to.ah = create_ah(lane->connection->endpoint, peer->gid);
	send_datagram(lane, to, length, IBV_WC_SUCCESS);
	check_ok(ibv_destroy_ah(to.ah));
}

static void outlast_long_message(struct endpoint *self, enum ibv_qp_type type, struct ibv_srq *srq)
{
	struct lane lane =
		lane_open(self, MAX_MTU, &(struct connection_options){ .type = type, .srq = srq });
	size_t header = type == IBV_QPT_UD ? GRH : 0;
	struct ibv_sge sge = lane_sge(&lane, header + SHORT_MESSAGE);
	struct ibv_recv_wr *bad, request = { .sg_list = &sge, .num_sge = 1 };
	struct ibv_wc wc;

	for (; !self->initiator && request.wr_id < (srq ? 2 : 1); request.wr_id++)
		check_ok(srq ? ibv_post_srq_recv(srq, &request, &bad)
			     : ibv_post_recv(lane.qp, &request, &bad));
	barrier(self);
	if (self->initiator) {
		send_unreliably(&lane, SHORT_MESSAGE + 1);
		send_unreliably(&lane, SHORT_MESSAGE);
	} else {
		if (srq)
			check_equal(await_completion(lane.qp->recv_cq).status, IBV_WC_LOC_LEN_ERR);
		wc = await_completion(lane.qp->recv_cq);
		check_status(&wc, IBV_WC_SUCCESS);
		check_equal(wc.byte_len, sge.length);
		pattern_check(lane.buffer.bytes + header, SHORT_MESSAGE, lane.seed, 0);
	}
	check_equal(connection_state(lane.connection), IBV_QPS_RTS);
	lane_close(&lane);
}

SCENARIO(lossless, overlong_messages_spare_the_qp)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = 2, .max_sge = 1 } };
	struct ibv_srq *srq = ibv_create_srq(self->pd, &attr);

	check(srq);
	outlast_long_message(self, IBV_QPT_UD, NULL);
	outlast_long_message(self, IBV_QPT_UC, NULL);
	outlast_long_message(self, IBV_QPT_UD, srq);
	outlast_long_message(self, IBV_QPT_UC, srq);
	check_ok(ibv_destroy_srq(srq));
}

/* Of the same family as `own`, and unlike that of any pair that runs beside this one. */
static union ibv_gid group_for(union ibv_gid own, uint64_t seed)
{
	union ibv_gid group = { .raw = { 0xff, 0x0e } };

	if (IN6_IS_ADDR_V4MAPPED((struct in6_addr *)&own))
		group = (union ibv_gid){ .raw = { [10] = 0xff, 0xff, 239 } };
	group.raw[14] = seed >> 40;
	group.raw[15] = seed >> 32;
	return group;
}

static void multicast_to(struct endpoint *self, struct lane *lanes, union ibv_gid group,
			 int members)
{
	struct destination to = { create_ah(self, group), MULTICAST_QPN, QKEY };

	barrier(self);
	if (self->initiator)
		send_datagram(lanes, to, SHORT_MESSAGE, IBV_WC_SUCCESS);
	for (int i = 0; !self->initiator && i < members; i++)
		expect_datagram(&lanes[i], lanes, SHORT_MESSAGE);
	check_ok(ibv_destroy_ah(to.ah));
}

SCENARIO(lossless, ud_multicast)
{
	struct lane lanes[] = { open_datagram_lane(self), open_datagram_lane(self) };
	union ibv_gid group = group_for(lanes->connection->peer.gid, lanes->seed);

	for (size_t i = 0; !self->initiator && i < ARRAY_SIZE(lanes); i++) {
		check_ok(ibv_attach_mcast(lanes[i].qp, &group, 0));
		check_equal(ibv_destroy_qp(lanes[i].qp), EBUSY);
		offer_datagram(&lanes[i]);
		offer_datagram(&lanes[i]);
	}
	multicast_to(self, lanes, group, 2);
	check_equal(ibv_detach_mcast(lanes[1].qp, &group, 0), self->initiator ? EINVAL : 0);
	multicast_to(self, lanes, group, 1);
	if (!self->initiator)
		check_ok(ibv_detach_mcast(lanes[0].qp, &group, 0));
	lane_close(&lanes[0]);
	lane_close(&lanes[1]);
}

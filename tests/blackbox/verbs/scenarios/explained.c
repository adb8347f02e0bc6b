// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Makes mistakes, and prints after "expect: " the text with which the device should explain each.
 */
#include <stdio.h>
#include <unistd.h>

#include "../scenario.h"

#define LENGTH 4096

#define expect_text(format, ...) printf("expect: " format "\n", ##__VA_ARGS__)

static void overstep_region(struct endpoint *self, size_t length)
{
	struct lane lane = lane_open(self, length, NULL);

	if (self->initiator) {
		lane.remote.address++;
		lane_run(&lane, IBV_WR_RDMA_WRITE, length, IBV_WC_REM_ACCESS_ERR);
		expect_text("refused %zu bytes at 0x%lx under rkey 0x%x", length,
			    lane.remote.address, lane.remote.rkey);
	} else {
		expect_async_event(self, IBV_EVENT_QP_ACCESS_ERR, lane.qp);
		expect_text("QP 0x%x refuses a WRITE from QP 0x%lx", lane.qp->qp_num,
			    lane.connection->peer.qpn);
		expect_text(
			"%zu bytes at %p are not within rkey 0x%x, which covers %zu bytes at %p",
			length, lane.buffer.bytes + 1, lane.buffer.mr->rkey, length,
			lane.buffer.bytes);
	}
	lane_close(&lane);
}

static void overfill_receive(struct endpoint *self)
{
	struct lane lane = lane_open(self, LENGTH, NULL);

	if (self->initiator) {
		lane_run(&lane, IBV_WR_SEND, 101, IBV_WC_REM_INV_REQ_ERR);
	} else {
		lane_offer(&lane, 100);
		expect_receive(lane.connection, IBV_WC_LOC_LEN_ERR);
		expect_text("IBV_WC_LOC_LEN_ERR: it holds 100 bytes, and the message needs 101");
	}
	lane_close(&lane);
}

static void misalign_atomic(struct endpoint *self)
{
	struct lane lane = lane_open(self, LENGTH, NULL);
	struct ibv_sge sge = lane_sge(&lane, sizeof(uint64_t));
	struct ibv_send_wr add = {
		.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
		.sg_list = &sge,
		.num_sge = 1,
		.wr.atomic = { .remote_addr = lane.remote.address | 1, .rkey = lane.remote.rkey },
	};

	if (self->initiator) {
		post_request(lane.connection, &add);
		expect_send(lane.connection, IBV_WC_REM_INV_REQ_ERR);
	} else {
		expect_async_event(self, IBV_EVENT_QP_REQ_ERR, lane.qp);
		expect_text("the memory at 0x%lx is not an aligned word of 8 bytes",
			    (uintptr_t)lane.buffer.bytes | 1);
	}
	lane_close(&lane);
}

static void fail_alone(struct endpoint *self, struct ibv_send_wr request, enum ibv_wc_status status)
{
	struct connection *loop = connection_loop(self, NULL);

	post_request(loop, &request);
	expect_send(loop, status);
	connection_close(loop);
}

static void misuse_keys(struct endpoint *self)
{
	struct buffer buffer = buffer_create(self, LENGTH);
	struct ibv_mw *window = ibv_alloc_mw(self->pd, IBV_MW_TYPE_2);
	struct ibv_sge list[] = { buffer_sge(&buffer, 0, 8), buffer_sge(&buffer, 8, 8) };
	struct ibv_send_wr request = { .opcode = IBV_WR_BIND_MW };
	uint32_t key = buffer.mr->lkey;

	check(window);
	request.bind_mw.mw = window;
	request.bind_mw.bind_info = (struct ibv_mw_bind_info){ buffer.mr, list->addr, LENGTH, 0 };
	fail_alone(self, request, IBV_WC_MW_BIND_ERR);
	expect_text(
		"bind with wr_id 0 ends with IBV_WC_MW_BIND_ERR: lkey 0x%x lacks IBV_ACCESS_MW_BIND",
		key);

	request = (struct ibv_send_wr){ .opcode = IBV_WR_LOCAL_INV, .invalidate_rkey = key };
	fail_alone(self, request, IBV_WC_MW_BIND_ERR);
	expect_text("invalidate_rkey 0x%x is not that of a type 2 window", key);

	request = (struct ibv_send_wr){ .opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
					.sg_list = list,
					.num_sge = 2 };
	fail_alone(self, request, IBV_WC_LOC_LEN_ERR);
	expect_text("it has 16 bytes, but must have 8");

	list[1].lkey = window->rkey;
	request.opcode = IBV_WR_RDMA_WRITE;
	fail_alone(self, request, IBV_WC_LOC_PROT_ERR);
	expect_text("lkey 0x%x is a window's, which only a peer can use (sg_list[1])",
		    window->rkey);

	check_ok(ibv_dealloc_mw(window));
	buffer_destroy(&buffer);
}

static void make_wrong_calls(struct endpoint *self)
{
	struct connection *connection = connection_create(self, NULL);
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1, .pkey_index = 7 };
	struct ibv_qp_init_attr init = { .send_cq = connection->sends.cq,
					 .recv_cq = connection->sends.cq,
					 .cap.max_inline_data = 513,
					 .qp_type = IBV_QPT_RC };
	struct ibv_ah_attr path = path_to(self, endpoint_gid(self));
	const int mask = IBV_QP_STATE | IBV_QP_PORT;

	check_equal(ibv_modify_qp(connection->qp, &attr, mask), EINVAL);
	expect_text(
		"QP 0x%x, from RESET to INIT: for RC, attr_mask must also have IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX",
		connection->qp->qp_num);
	check_equal(ibv_modify_qp(connection->qp, &attr,
				  mask | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX),
		    EINVAL);
	expect_text("IBV_QP_PKEY_INDEX is 7, outside 0 to 0");
	check_refused(ibv_create_qp(self->pd, &init), EINVAL);
	expect_text("ibv_create_qp fails with EINVAL: max_inline_data is 513, outside 0 to 512");
	check_refused(ibv_create_cq(self->context, 0, NULL, NULL, 0), EINVAL);
	expect_text("ibv_create_cq fails with EINVAL: cqe is 0, outside 1 to");
	check_refused(ibv_reg_mr(self->pd, &attr, sizeof(attr), IBV_ACCESS_REMOTE_WRITE), EINVAL);
	expect_text("IBV_ACCESS_REMOTE_WRITE needs IBV_ACCESS_LOCAL_WRITE");
	path.grh.sgid_index = 20;
	check(!ibv_create_ah(self->pd, &path));
	expect_text("sgid_index 20 has no GID");
	connection_close(connection);
}

SCENARIO(driven, mistakes)
{
	overstep_region(self, SHORT_MESSAGE);
	overstep_region(self, LONG_MESSAGE);
	overfill_receive(self);
	misalign_atomic(self);
	misuse_keys(self);
	make_wrong_calls(self);
}

SCENARIO(driven, repeated_mistakes)
{
	printf("process %d\n", getpid());
	for (int i = 0; i < 1000; i++) {
		check_refused(ibv_create_cq(self->context, 0, NULL, NULL, 0), EINVAL);
		check_refused(ibv_create_cq(self->context, 1, NULL, NULL, -1), EINVAL);
	}
}

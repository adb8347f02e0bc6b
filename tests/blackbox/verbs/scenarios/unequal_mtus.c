// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* QPs whose path MTUs differ get an error for a message that the two would cut differently. */
#include "../scenario.h"

#define LENGTH (4 * KIB)
#define DEPTH  8

static void try_unequal(struct endpoint *self, enum ibv_wr_opcode opcode, bool is_narrow)
{
	bool is_read = opcode == IBV_WR_RDMA_READ;
	struct lane lane;

	self->mtu = is_narrow ? IBV_MTU_256 : IBV_MTU_1024;
	lane = lane_open(self, LENGTH, NULL);
	if (self->initiator) {
		lane_run(&lane, opcode, 256, IBV_WC_SUCCESS);
		for (int i = 0; i < DEPTH; i++)
			lane_post(&lane, opcode, LENGTH);
		expect_send(lane.connection,
			    is_read ? IBV_WC_BAD_RESP_ERR : IBV_WC_REM_INV_REQ_ERR);
		expect_all_sends(lane.connection, IBV_WC_WR_FLUSH_ERR);
	} else if (!is_read) {
		expect_async_event(self, IBV_EVENT_QP_REQ_ERR, lane.qp);
	}
	lane_close(&lane);
}

SCENARIO(driven, unequal_mtus)
{
	try_unequal(self, IBV_WR_RDMA_WRITE, self->initiator);
	try_unequal(self, IBV_WR_RDMA_WRITE, !self->initiator);
	try_unequal(self, IBV_WR_RDMA_READ, self->initiator);
	try_unequal(self, IBV_WR_RDMA_READ, !self->initiator);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Memory windows. The target binds one to the middle of its buffer, and the initiator uses it. */
#include "../scenario.h"

#define MARGIN 10

static struct ibv_mw_bind_info middle_of(const struct lane *lane)
{
	return (struct ibv_mw_bind_info){ lane->buffer.mr, (uintptr_t)lane->buffer.bytes + MARGIN,
					  LONG_MESSAGE, IBV_ACCESS_REMOTE_WRITE };
}

static void bind_type_1(struct lane *lane, struct ibv_mw *window, struct ibv_mw_bind_info info)
{
	struct ibv_mw_bind bind = { lane->connection->sends.posted++, IBV_SEND_SIGNALED, info };

	check_ok(ibv_bind_mw(lane->qp, window, &bind));
	check_equal(expect_send(lane->connection, IBV_WC_SUCCESS).opcode, IBV_WC_BIND_MW);
}

static void bind_type_2(struct lane *lane, struct ibv_mw *window, struct ibv_mw_bind_info info)
{
	window->rkey = ibv_inc_rkey(window->rkey);
	post_request(lane->connection,
		     &(struct ibv_send_wr){ .opcode = IBV_WR_BIND_MW,
					    .bind_mw = { window, window->rkey, info } });
	check_equal(expect_send(lane->connection, IBV_WC_SUCCESS).opcode, IBV_WC_BIND_MW);
}

static void invalidate(struct lane *lane, enum ibv_wr_opcode opcode, uint32_t key)
{
	post_request(lane->connection,
		     &(struct ibv_send_wr){ .opcode = opcode, .invalidate_rkey = key });
	expect_send(lane->connection, IBV_WC_SUCCESS);
}

enum ending {
	OVERSTEP,
	WRONG_RIGHT,
	UNBIND,
	DEALLOCATE,
	LOCAL_INVALIDATION,
	REMOTE_INVALIDATION
};

static void end_at_target(struct lane *lane, struct ibv_mw *window, enum ending ending)
{
	struct ibv_wc wc;

	if (ending == UNBIND) {
		bind_type_1(lane, window, (struct ibv_mw_bind_info){ .mr = lane->buffer.mr });
	} else if (ending == DEALLOCATE) {
		check_ok(ibv_dealloc_mw(window));
	} else if (ending == LOCAL_INVALIDATION) {
		invalidate(lane, IBV_WR_LOCAL_INV, window->rkey);
	} else if (ending == REMOTE_INVALIDATION) {
		lane_offer(lane, 0);
		wc = lane_expect(lane, 0);
		check(wc.wc_flags & IBV_WC_WITH_INV && wc.invalidated_rkey == window->rkey);
	}
}

static void lend_window(struct endpoint *self, struct lane *lane, enum ibv_mw_type type,
			enum ending ending)
{
	struct ibv_mw *window = ibv_alloc_mw(self->pd, type);
	uint32_t unused;

	check(window);
	(type == IBV_MW_TYPE_1 ? bind_type_1 : bind_type_2)(lane, window, middle_of(lane));
	check_equal(ibv_dereg_mr(lane->buffer.mr), EBUSY);
	exchange(self, &window->rkey, &unused, sizeof(unused));
	barrier(self);
	pattern_check(lane->buffer.bytes + MARGIN, LONG_MESSAGE, lane->seed, 0);
	memset(lane->buffer.bytes + MARGIN, BLANK, LONG_MESSAGE);
	end_at_target(lane, window, ending);
	barrier(self);
	expect_async_event(self, IBV_EVENT_QP_ACCESS_ERR, lane->qp);
	blank_check(lane->buffer.bytes, lane->buffer.length, "a buffer behind a window");
	if (ending != DEALLOCATE)
		check_ok(ibv_dealloc_mw(window));
}

static void borrow_window(struct endpoint *self, struct lane *lane, enum ending ending)
{
	exchange(self, &lane->remote.rkey, &lane->remote.rkey, sizeof(uint32_t));
	lane->remote.address += MARGIN;
	lane_run(lane, IBV_WR_RDMA_WRITE, LONG_MESSAGE, IBV_WC_SUCCESS);
	barrier(self);
	if (ending == REMOTE_INVALIDATION)
		invalidate(lane, IBV_WR_SEND_WITH_INV, lane->remote.rkey);
	barrier(self);
	lane_run(lane, ending == WRONG_RIGHT ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
		 LONG_MESSAGE + (ending == OVERSTEP), IBV_WC_REM_ACCESS_ERR);
}

static void play(struct endpoint *self, enum ibv_mw_type type, enum ending ending)
{
	struct lane lane = lane_open(self, MARGIN + LONG_MESSAGE + MARGIN, NULL);

	if (self->initiator)
		borrow_window(self, &lane, ending);
	else
		lend_window(self, &lane, type, ending);
	lane_close(&lane);
}

SCENARIO(lossless, windows)
{
	for (enum ending ending = OVERSTEP; ending <= REMOTE_INVALIDATION; ending++) {
		if (ending <= DEALLOCATE)
			play(self, IBV_MW_TYPE_1, ending);
		if (ending != UNBIND)
			play(self, IBV_MW_TYPE_2, ending);
	}
}

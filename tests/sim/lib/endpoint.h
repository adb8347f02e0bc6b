/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A QP with its two CQs, driven through their rings as a provider would. */
#ifndef TESTS_SIM_ENDPOINT_H
#define TESTS_SIM_ENDPOINT_H

#include "libstp/engine/peer/peer.h"
#include "libstp/engine/verbs/qp.h"
#include "memory.h"

#define SIM_MAX_PIECES 4
#define SIM_MAX_INLINE 64

/* Requests are numbered from zero as they are posted, and that is the low half of their wr_id. */
struct sim_queue {
	struct stp_ring requests;
	struct stp_ring completions;
	struct stp_cq *cq;
	u32 depth;
	u32 posted;
	u32 completed;
};

struct sim_endpoint {
	struct sim_node *node;
	struct stp_qp *qp;
	struct stp_qp_attr attr; /* for sim_connect(); a test may change it first */
	struct sim_queue send, receive;
};

/* A stretch of a buffer, under a key of its own. */
struct sim_window {
	u32 key;
	u32 offset, length;
	u32 access;
};

struct sim_request {
	u8 opcode;
	u8 flags;
	bool unsignalled;
	struct sim_buffer *local; /* all of it, cut at random into a few pieces */
	struct sim_buffer *remote;
	const struct sim_window *window; /* to bind to `remote`, or to reach it through */
	const struct sim_endpoint *peer; /* of a datagram */
	u32 remote_offset;
	u32 flush_length;
	u32 key_damage; /* bits to flip in the remote key */
	u32 immediate;
	u64 swap_or_add;
	u64 compare;
};

struct sim_endpoint *sim_endpoint_of_type(struct sim_node *node, enum stp_qp_type type);

static inline struct sim_endpoint *sim_endpoint_create(struct sim_node *node)
{
	return sim_endpoint_of_type(node, STP_QP_RC);
}

/* Of a QP that is connected across the network. */
static inline struct stp_peer *sim_peer_of(const struct sim_endpoint *self)
{
	return stp_container_of(self->qp->route.link, struct stp_peer, link);
}

/* Its CQs remain. */
void sim_destroy_qp(struct sim_endpoint *self);

/* Takes one end from RESET to RTS. */
void sim_connect(struct sim_endpoint *self, const struct sim_endpoint *peer);
void sim_set_state(struct sim_endpoint *self, enum stp_qp_state state);

void sim_post_send(struct sim_endpoint *self, const struct sim_request *request);
void sim_post_receive(struct sim_endpoint *self, struct sim_buffer *buffer);

/* Fails the test if a completion is out of order, comes twice or was never asked for. */
bool sim_poll(struct sim_queue *queue, struct stp_cqe *cqe);

/* Runs the world until the queue's oldest request completes. */
struct stp_cqe sim_wait(struct sim_queue *queue);

#define expect_status(queue, expected) assert_int_equal(sim_wait(queue).status, STP_WC_##expected)

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A connection with a buffer at each end: the setting of most scenarios. */
#ifndef VERBS_LANE_H
#define VERBS_LANE_H

#include "buffer.h"
#include "connection.h"

#define LANE_ACCESS (FULL_ACCESS | IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_MW_BIND)

struct lane {
	struct connection *connection;
	struct ibv_qp *qp;
	struct buffer buffer;
	struct remote remote; /* the other process's buffer */
	uint64_t seed;	      /* of the pattern in the initiator's buffer; the target's is blank */
};

/* Both processes call these two. Closing waits for the peer first. */
struct lane lane_open(struct endpoint *self, size_t length,
		      const struct connection_options *options);
void lane_close(struct lane *lane);

/* Copies so many bytes through a QP that is connected to itself, and checks them. */
void loop_copy(struct connection *loop, size_t length);

/* The same on a new QP. */
void check_device_works(struct endpoint *self);

/* These name the first `length` bytes of the buffers. */
struct ibv_sge lane_sge(const struct lane *lane, size_t length);
void lane_post(struct lane *lane, enum ibv_wr_opcode opcode, size_t length);
void lane_offer(struct lane *lane, size_t length);

/* Posts, and waits for a completion with this status. */
void lane_run(struct lane *lane, enum ibv_wr_opcode opcode, size_t length,
	      enum ibv_wc_status status);

/* Waits for a receive to succeed with so many bytes of the pattern. */
struct ibv_wc lane_expect(struct lane *lane, size_t length);

#endif

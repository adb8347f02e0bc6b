/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An RC QP that is connected to its twin in the other process. */
#ifndef VERBS_CONNECTION_H
#define VERBS_CONNECTION_H

#include "endpoint.h"

#define QUEUE_DEPTH 256
#define MAX_SGES    32
#define MAX_INLINE  64
#define PSN_MASK    0xffffff

/* All zeros is the usual connection. */
struct connection_options {
	uint32_t first_psn;
	bool no_rnr_retry;
	bool few_retries; /* so that a lost peer is noticed soon */
	bool events;	  /* the CQs get a completion channel */
};

/* Work requests are numbered as they are posted, and must complete in that order. */
struct work_queue {
	struct ibv_cq *cq;
	uint64_t posted;
	uint64_t completed;
	uint32_t length[QUEUE_DEPTH];
};

struct connection {
	struct endpoint *endpoint;
	struct ibv_comp_channel *channel;
	struct ibv_qp *qp;
	struct work_queue sends;
	struct work_queue receives;
};

/* Both processes call it, and it returns once both QPs are ready. `options` may be NULL. */
struct connection *connection_open(struct endpoint *self, const struct connection_options *options);

/* Checks that no completion is left over. It does not wait for the peer. */
void connection_close(struct connection *connection);

enum ibv_qp_state connection_state(const struct connection *connection);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A QP that is connected to its twin in the other process. */
#ifndef VERBS_CONNECTION_H
#define VERBS_CONNECTION_H

#include "endpoint.h"

#define QUEUE_DEPTH 256
#define MAX_SGES    32
#define MAX_INLINE  64
#define PSN_MASK    0xffffff
#define QKEY	    0x1234abcd

/* All zeros is the usual connection. */
struct connection_options {
	uint32_t first_psn;
	bool no_rnr_retry;
	bool few_retries; /* so that a lost peer is noticed soon */
	bool events;	  /* the CQs get a completion channel */
	bool builders;	  /* for ibv_wr_*() */
	bool no_reads;	  /* none may be outstanding */
	bool stays_in_rtr;
	enum ibv_qp_type type;
	struct ibv_pd *pd;
	struct ibv_srq *srq;
	struct ibv_cq *receive_cq; /* the connection takes it over */
};

/* Work requests are numbered as they are posted, and must complete in that order. */
struct work_queue {
	struct ibv_cq *cq;
	uint64_t posted;
	uint64_t completed;
	uint32_t length[QUEUE_DEPTH];
};

struct qp_address {
	union ibv_gid gid;
	uint64_t qpn;
};

struct connection {
	struct endpoint *endpoint;
	struct ibv_comp_channel *channel;
	struct ibv_qp *qp;
	struct qp_address peer;
	struct work_queue sends;
	struct work_queue receives;
};

/* Both processes call it, and it returns once both QPs are ready. `options` may be NULL. */
struct connection *connection_open(struct endpoint *self, const struct connection_options *options);

/* The two halves of that: the first is this process's alone, and leaves the QP in RESET. */
struct connection *connection_create(struct endpoint *self,
				     const struct connection_options *options);
void connection_establish(struct connection *connection, const struct connection_options *options);

/* Takes a QP from RESET to the one in `connection->peer`, with no word to the other process. */
void connection_start(struct connection *connection, const struct connection_options *options);

/* A QP that is connected to itself, at the endpoint's own GID. */
struct connection *connection_loop(struct endpoint *self, const struct connection_options *options);

/* A transition that takes no attribute. */
void connection_move(struct connection *connection, enum ibv_qp_state state);

/* The way from the endpoint's GID to another. */
struct ibv_ah_attr path_to(const struct endpoint *self, union ibv_gid gid);

/* Checks that no completion is left over. It does not wait for the peer. */
void connection_close(struct connection *connection);

enum ibv_qp_state connection_state(const struct connection *connection);

#endif

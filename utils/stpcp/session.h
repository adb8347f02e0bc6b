/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One connection of stpcp. A function that returns false leaves the reason in `problem`. */
#ifndef STPCP_SESSION_H
#define STPCP_SESSION_H

#include <infiniband/stpdv.h>
#include <rdma/rdma_cma.h>

#include "admission.h"
#include "message.h"

struct session {
	struct rdma_event_channel *events;
	struct rdma_cm_id *id;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct message *incoming, *outgoing;
	unsigned int pending; /* a bit for each kind of request that has not completed */
	uint32_t incoming_length;
	struct ibv_wc long_end;
	struct message reply;
	struct greeting greeting; /* what the last rdma_cm event carried */
	bool is_broken;		  /* for good */
	const char *problem;
};

/* A stretch of a file, and who is told how much of it has moved. */
struct extent {
	int fd;
	uint64_t offset;
	uint64_t length;
	void (*report)(void *context, uint64_t position); /* or NULL */
	void *context;
};

/* Each starts from a zeroed session, which must be closed whatever they return. */
bool session_connect(struct session *session, struct sockaddr *address, const char *token);
bool session_accept(struct session *session, struct rdma_cm_id *id, const struct greeting *welcome);
void session_close(struct session *session);

bool session_tell(struct session *session, struct message message);
bool session_hear(struct session *session, struct message *message);

/* A refusal counts as a failure. Its reason lasts until the next call. */
bool session_ask(struct session *session, struct message message);

/* Each is its side of an EXTENT message, and then one long transfer. */
bool session_send_extent(struct session *session, const struct extent *extent);
bool session_receive_extent(struct session *session, const struct extent *extent);

#endif

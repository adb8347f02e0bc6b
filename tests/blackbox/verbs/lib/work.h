/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Posting work, and checking its completions. Every request is signalled. */
#ifndef VERBS_WORK_H
#define VERBS_WORK_H

#include "buffer.h"
#include "connection.h"

/* Lengths that fall on each side of any threshold between short and long messages. */
#define SHORT_MESSAGE 100
#define LONG_MESSAGE  (300 * 1024 + 1)

/* Fills in the request's wr_id. */
void post_request(struct connection *connection, struct ibv_send_wr *request);
void post_receive_list(struct connection *connection, struct ibv_sge *sges, unsigned int count);

/* The usual requests, with one SGE. A SEND ignores `remote`. */
void post(struct connection *connection, enum ibv_wr_opcode opcode, struct ibv_sge sge,
	  struct remote remote);
void post_receive(struct connection *connection, struct ibv_sge sge);

/* Never waits. A completion must be that of the oldest request on `queue`. */
bool poll_completion(struct connection *connection, struct work_queue *queue, struct ibv_wc *wc);

/* They wait for the queue's next completion, which must have this status. */
struct ibv_wc expect_send(struct connection *connection, enum ibv_wc_status status);
struct ibv_wc expect_receive(struct connection *connection, enum ibv_wc_status status);

/* The same, for every send request that is outstanding. */
void expect_all_sends(struct connection *connection, enum ibv_wc_status status);

/* Waits for a completion whose request was not numbered by this file. */
struct ibv_wc await_completion(struct ibv_cq *cq);
void check_empty(struct ibv_cq *cq);

void check_status(const struct ibv_wc *wc, enum ibv_wc_status status);

#endif

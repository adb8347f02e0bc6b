/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An RC connection made by rdma_cm, for the examples. Any failure ends the program. */
#ifndef EXAMPLES_LINK_H
#define EXAMPLES_LINK_H

#include <infiniband/stpdv.h>
#include <rdma/rdma_cma.h>

#define LINK_DEPTH 64

/* Whether the QPs made from now on complete every request. It starts as true. */
extern bool link_signal_all;

/* Prints "listening" once a client can connect. */
struct rdma_cm_id *link_listen(const char *address, const char *port);

/*
 * These give an ID with a PD, a QP and two CQs, but no connection yet, so that the caller can
 * post receives first. It then calls rdma_accept() or rdma_connect(), and at last link_close().
 */
struct rdma_cm_id *link_from_client(struct rdma_cm_id *listener);
struct rdma_cm_id *link_to_server(const char *address, const char *port);
void link_close(struct rdma_cm_id *id);

/* Sleeps until the CQ has a completion, which must be a success. */
struct ibv_wc link_await(struct ibv_cq *cq);

/* For a call that returns zero, or else a positive errno, or -1 with errno set. */
void must(int result, const char *what);

#endif

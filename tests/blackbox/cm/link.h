/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Steps through librdmacm's public API. Each ends the program with a message if it fails. */
#ifndef TESTS_BLACKBOX_CM_LINK_H
#define TESTS_BLACKBOX_CM_LINK_H

#include <err.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>

#define RESOLVE_TIMEOUT_MS 5000

#define MUST(call)                                                      \
	do {                                                            \
		if (call)                                               \
			err(1, "%s:%d: %s", __FILE__, __LINE__, #call); \
	} while (0)

/* An event that has been acknowledged, with its own copy of the private data. */
struct saved_event {
	struct rdma_cm_event event;
	uint8_t data[UINT8_MAX];
};

/* Valid until the next call. */
struct sockaddr *ip_address(const char *text, uint16_t port);

struct rdma_event_channel *open_channel(void);
struct rdma_cm_id *new_id(struct rdma_event_channel *channel, enum rdma_port_space space);
struct rdma_cm_id *listen_at(struct rdma_event_channel *channel, enum rdma_port_space space,
			     struct sockaddr *address, int backlog);

struct saved_event next_event(struct rdma_event_channel *channel);

/* The next event must be of this type. */
struct saved_event await_event(struct rdma_event_channel *channel, enum rdma_cm_event_type type);

void resolve(struct rdma_cm_id *id, struct sockaddr *destination);

/* All QPs of a process share one CQ. */
void add_qp(struct rdma_cm_id *id);

/* Destroys the QP too, if there is one. */
void drop_id(struct rdma_cm_id *id);

/* Writes no bytes to the peer, and returns the completion's status. */
enum ibv_wc_status probe_peer(struct rdma_cm_id *id);

#endif

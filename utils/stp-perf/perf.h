/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Both ends run the same steps with the same options. Any failure ends the program. */
#ifndef STP_PERF_H
#define STP_PERF_H

#include <time.h>

#include "examples/lib/link.h"

enum operation {
	SEND,
	WRITE,
	READ,
	LONG,
	SERVICE,
};

/* The ends compare these, so they have no padding. */
struct options {
	uint64_t size;
	uint64_t count;
	uint32_t operation;
	uint32_t num_qps;
	uint32_t num_idle_qps;
	uint32_t pause; /* in microseconds */
	bool times_latency;
	bool is_inline;
	bool uses_builders;
	bool uses_region;
	bool checks;
	bool uses_epoll;
	bool uses_tcp;
	uint8_t reserved[1];
};

struct lane {
	struct ibv_qp *qp;
	uint32_t sends, receives; /* outstanding */
	uint32_t unsignalled;
	uint64_t next_receive; /* the number of the message */
};

/* Message N leaves from slot N of `source`, and lands in that of `target`, modulo `slots`. */
struct session {
	struct options options;
	bool is_client;
	uint32_t depth;
	uint32_t slots;
	struct rdma_cm_id *control;
	struct ibv_cq *send_cq, *recv_cq;
	struct lane *lanes;
	uint8_t *source, *target;
	uint32_t source_key, target_key;
	uint64_t remote_address; /* of the peer's source for a READ, else of its target */
	uint32_t remote_key;
	double bytes_per_idle_qp;
};

/* session.c. `server` is NULL on the server. */
void session_open(struct session *session, const char *server, const char *port);
void session_close(struct session *session);

/* The parts of opening that a service needs, which makes its own QPs. */
void session_connect(struct session *session, const char *server, const char *port);
void session_start_lanes(struct session *session, struct lane *lanes, uint32_t count);

void *must_have(void *object, const char *what);

/* Sleeps until the other end is here too. */
void meet(struct session *session);

/* messages.c. Without --check, only a message's last byte is filled in. */
void message_fill(const struct session *session, uint64_t number);
void message_check(const struct session *session, uint64_t number);
void message_await_last_byte(const struct session *session, uint64_t number);

/* Waits for room on the lane. At least the last message before a drain must be `signalled`. */
void message_post(struct session *session, struct lane *lane, uint64_t number, bool signalled);
void message_offer(struct session *session, struct lane *lane, uint64_t number);

void sends_reap(struct session *session);
void sends_drain(struct session *session);

/* Returns the lane on which a receive has completed. */
struct lane *receive_await(struct session *session);

double seconds_of(clockid_t clock);
double seconds_now(void);
void sort_times(double *times, uint64_t count);

/* Each prints its figures on the client. */
void run_stream(struct session *session);
void run_latency(struct session *session);

#endif

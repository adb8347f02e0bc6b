/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One of the two processes of a scenario: its open device, and a control socket to the other. */
#ifndef VERBS_ENDPOINT_H
#define VERBS_ENDPOINT_H

#include <infiniband/verbs.h>
#include <stdbool.h>

struct endpoint {
	/* Set before endpoint_open(). */
	bool initiator; /* it posts the sends; the other process is the target */
	int gid_index;
	unsigned int num_qps; /* how many connections transfers are spread over */

	int control;
	struct ibv_context *context;
	struct ibv_pd *pd;
	enum ibv_mtu mtu;
	bool pins_memory; /* as a card does: the device has no on-demand regions */
	uint64_t next_seed;
	uint64_t bytes_moved; /* by work that this process saw succeed */
};

#define PORT_NUMBER 1

/* The control socket is a Unix one, so it crosses namespaces and never touches the link. */
void endpoint_open(struct endpoint *self, const char *socket_path);
void endpoint_close(struct endpoint *self);

/* The part of those that concerns the device, for a further context with no peer. */
void endpoint_open_device(struct endpoint *self);
void endpoint_close_device(struct endpoint *self);

union ibv_gid endpoint_gid(const struct endpoint *self);

/* Both processes make these calls in the same order. The first to arrive sleeps in the kernel. */
void exchange(struct endpoint *self, const void *ours, void *theirs, size_t length);
void barrier(struct endpoint *self);

/* A seed that no other message has. Both processes draw the same sequence. */
uint64_t new_seed(struct endpoint *self);

/* Prints "paused PID DETAILS" and sleeps until SIGUSR1, so that the harness can step in. */
void pause_for_harness(const char *details);

void await_readable(int fd);
/* `element` is NULL for an event of the whole device. */
void expect_async_event(struct endpoint *self, enum ibv_event_type type, const void *element);

/* Checks that the descriptor has nothing to read now. */
void check_silent(int fd);

/* How often any thread of the process has given up its processor. */
long sleeps_so_far(void);

/* The decimal number in an environment variable, or `usual` if it is unset. */
uint64_t setting_or(const char *name, uint64_t usual);

/* Every wait on the device is bounded by such a deadline. */
time_t new_deadline(void);
void check_deadline(time_t deadline, const char *awaited);

#endif

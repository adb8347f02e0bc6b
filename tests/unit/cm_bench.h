/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Two CMs in virtual time, joined by a link that loses, repeats and reorders MADs by a seed. */
#ifndef TESTS_UNIT_CM_BENCH_H
#define TESTS_UNIT_CM_BENCH_H

#include "libstp/cm/cm.h"

#define MAX_PARTIES 64

/* The owner of one end of a connection. */
struct party {
	struct stp_cm_connection *connection;
	char events[16];	       /* a letter each: see EVENT_LETTERS */
	struct stp_cm_message message; /* the request, or the last event's cause */
};

/* In the order of enum stp_cm_event. */
#define EVENT_LETTERS "PEJTDtW"

struct host {
	struct stp_cm cm;
	struct stp_cm_ends ends;
	int verdict; /* on each request */
	u32 num_requests;
	struct party requests[MAX_PARTIES];
	u32 num_sent;
	u8 last_sent[STP_MAD_SIZE];
};

struct bench {
	struct host client, server;
	u32 loss_percent, repeat_percent;
	u64 jitter;
	u64 now;
	u64 counters[STP_NUM_COUNTERS]; /* of both hosts */
	u32 allocations_left;
};

extern struct bench bench;

void bench_start(u32 seed);
void bench_run(u64 duration);

/* Runs until nothing is left to happen, and fails the test unless all memory has been freed. */
void bench_finish(void);

u32 bench_random(u32 bound);

#endif

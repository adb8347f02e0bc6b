/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Whole transfers from a description: buffers, posting, completions and a check of every byte. */
#ifndef VERBS_TRANSFER_H
#define VERBS_TRANSFER_H

#include "work.h"

#define MAX_QPS 16

struct transfer {
	size_t length;
	enum ibv_wr_opcode opcode;
	unsigned int flags;	     /* IBV_SEND_* */
	unsigned int initiator_sges; /* zero means one; each SGE is a buffer of its own */
	unsigned int receive_sges;   /* the same, for the receive that a SEND takes */
};

/* As many connections as the endpoint's `num_qps`. */
struct bundle {
	struct endpoint *endpoint;
	struct connection *connection[MAX_QPS];
};

/* SEND, WRITE and READ. */
extern const enum ibv_wr_opcode basic_opcodes[3];

/* Both processes make all of these calls, with the same arguments. */
struct bundle bundle_open(struct endpoint *self, const struct connection_options *options);
void bundle_close(struct bundle *bundle);

/*
 * Deals the transfers to the connections in turn and posts them all before it waits for any.
 * The target makes no verbs call meanwhile, unless a transfer takes a receive.
 */
void run_transfers(struct bundle *bundle, const struct transfer *transfers, size_t count);

/* Runs the same transfer on every connection at once. */
void run_on_each(struct bundle *bundle, struct transfer transfer);

/* Runs a SEND, a WRITE and a READ of this length on every connection. */
void run_basic_transfers(struct bundle *bundle, size_t length);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Two connected endpoints, and whole messages between them: what most tests start from. */
#ifndef TESTS_SIM_PAIR_H
#define TESTS_SIM_PAIR_H

#include "endpoint.h"

struct pair {
	struct sim_endpoint *client, *server;
};

struct message {
	struct pair pair;
	struct sim_request request;
	struct sim_buffer *source, *destination;
};

/* The default, varied by the seed: plain, scheduled, in place, and in place with a CRC. */
#define NUM_MODES 4
struct sim_config config_of_any_mode(void);

/* The same without plain. */
#define NUM_SCHEDULED_MODES 3
struct sim_config config_of_scheduled_mode(void);

struct sim_config config_of_plain_mode(void);

/* SEND, WRITE or READ, by the seed. */
#define NUM_OPERATIONS 3
u8 any_operation(void);

struct pair pair_between(struct sim_node *client, struct sim_node *server);

static inline struct pair pair_reversed(struct pair pair)
{
	return (struct pair){ pair.server, pair.client };
}

/* On two new nodes. Neither end is connected yet. */
struct pair pair_create(const struct sim_config *config);

void pair_connect_at_once(struct pair pair);

/* Connects both ends, and leaves time for discovery. */
void pair_connect(struct pair pair);
struct pair pair_open(const struct sim_config *config);

/* Runs until nothing is left to happen. No completion may be waiting, and none owed. */
void pair_expect_quiet(struct pair pair);

/* From the client, with buffers of its own. Posting a SEND also posts its receive. */
struct message message_prepare(struct pair pair, u8 opcode, u32 length);
void message_post(const struct message *message);
struct message message_start(struct pair pair, u8 opcode, u32 length);

/* Waits for success at each end that is told, and compares the bytes. */
void message_finish(const struct message *message);
void message_move(struct pair pair, u8 opcode, u32 length);

static inline bool is_data(const struct stp_packet *packet)
{
	return packet->opcode == STP_OP_STREAM && packet->length;
}

#endif

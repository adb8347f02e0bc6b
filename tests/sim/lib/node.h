/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A machine: one engine, its uplink, and a bounded receive queue like a socket's. */
#ifndef TESTS_SIM_NODE_H
#define TESTS_SIM_NODE_H

#include "libstp/engine/peer/peers.h"
#include "network.h"

#define SIM_QUEUE_DEPTH 128

/* A test may change `path` at any time. */
struct sim_config {
	struct sim_path path; /* towards this node */
	u64 uplink_rate;
	u64 drain_rate; /* at which it empties its socket */
	u64 latency;	/* the most that it takes to notice a frame */
	u32 mtu;
	u32 send_buffer;
	u32 budget; /* its socket holds twice this, overheads included */
	u32 threshold;
	u32 queue_depth;
	bool scheduled;
	bool data_crc;
	bool delays_acks;
	bool predicts; /* takes each offloaded send as one run, and receives it in place */
	bool ipv6;
	bool chats; /* its programs mostly post short SENDs and WRITEs, in one piece */
};

struct sim_node {
	struct sim_config config;
	struct stp_gid gid;
	struct stp_link link;
	struct stp_pd *pd;
	struct sim_node *neighbour; /* if set, the path to that node leads here too */
	const struct sim_node *predecessor;
	struct sim_event wake;
	bool is_dead;	 /* it neither runs nor receives */
	bool is_stopped; /* it does not run, but its host receives and answers queries */
	u32 block;	 /* of the numbers of the QPs to come */
	u32 copy_only;	 /* so many runs are not received in place */
	u32 routes, links;
	u32 fruitless_wakes;
	u64 uplink_free_at, path_free_at, reader_free_at;

	struct stp_list socket;
	u64 socket_bytes;

	u64 sent_frames;
	u64 queue_drops; /* on the way here */
	u32 completion_events;
	u32 events[STP_EVENT_GID_CHANGE + 1];
	struct stp_counters counters;
	struct stp_engine engine;
	struct stp_peers peers;
};

/* 10 Gb/s, a round trip of 100 us, scheduled transfer, and no faults. */
struct sim_config sim_default_config(void);

struct sim_node *sim_node_create(const struct sim_config *config);

/* The process dies, and another gets its address and its block of QP numbers. */
struct sim_node *sim_node_restart(struct sim_node *old);

/* Lets a stopped node run again. */
void sim_node_continue(struct sim_node *node);

/* For a call into the node's engine from outside: sets its time, and has it run afterwards. */
struct stp_engine *sim_enter(struct sim_node *node);

/* Puts a frame in its receiver's socket now, and takes it over. */
void sim_deliver(struct sim_frame *frame);

/* Gives the engine the socket's next run: frames merged as by receive offload. */
void sim_read_socket(struct sim_node *node);

static inline struct sim_node *sim_node_of(struct stp_engine *engine)
{
	return stp_container_of(engine, struct sim_node, engine);
}

#define COUNTER(node, name) ((node)->counters.value[STP_CTR_##name])

#endif

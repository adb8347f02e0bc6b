/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Nodes around one switch. A frame waits for its sender's uplink, then in the switch's bounded
 * queue for the path to its receiver, where it meets that path's delay and faults.
 */
#ifndef TESTS_SIM_NETWORK_H
#define TESTS_SIM_NETWORK_H

#include "libstp/engine/wire/icrc.h"
#include "libstp/engine/verbs/link.h"
#include "world.h"

struct sim_node;

struct sim_path {
	u64 rate; /* bits per second */
	u64 delay;
	u32 queue; /* bytes */
	u32 loss;
	u32 duplication;
	u32 reordering;
	u32 corruption; /* of packets with an ICRC: the UDP checksum guards the others */
	u64 lateness;	/* the most by which a duplicate or a reordered frame lags */
};

/* One UDP datagram. Any that are left when the run ends are freed. */
struct sim_frame {
	struct sim_event event;
	struct stp_list in_world;
	struct stp_list in_socket;
	struct sim_node *from, *to;
	u32 size;
	u8 data[];
};

/* Sees each frame as it is sent, and returns false to drop it. */
typedef bool sim_watcher(void *context, const struct sim_frame *frame,
			 const struct stp_packet *packet);

void sim_watch(sim_watcher *watcher, void *context);

struct sim_frame *sim_frame_create(struct sim_node *from, struct sim_node *to, u32 size);
struct sim_frame *sim_frame_copy(const struct sim_frame *frame);
struct sim_frame *sim_frame_of(struct sim_node *from, struct sim_node *to,
			       const struct stp_packet *packet);
void sim_frame_free(struct sim_frame *frame);
struct stp_flow sim_frame_flow(const struct sim_frame *frame);

/* Gives the frame a right ICRC, if its opcode has one and it is long enough. */
void sim_frame_seal(struct sim_frame *frame);

/* With every header, down to Ethernet's gap. */
u32 sim_frame_wire_size(const struct sim_frame *frame);

/* The time that `bytes` take at `rate` bits per second. */
static inline u64 sim_duration(u64 bytes, u64 rate)
{
	return (bytes * 8 * STP_SEC + rate - 1) / rate;
}

/* The rest is for the simulator's own use. */

extern const struct stp_link_ops sim_link_ops;

void sim_network_begin(void);
void sim_network_end(void);
void sim_network_join(struct sim_node *node);
struct sim_node *sim_network_find(const struct stp_gid *gid);

#endif

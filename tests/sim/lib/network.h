/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Nodes around one switch. A frame waits for its sender's uplink, then in the switch's bounded
 * queue for the path to its receiver, where it meets that path's delay and faults.
 */
#ifndef TESTS_SIM_NETWORK_H
#define TESTS_SIM_NETWORK_H

#include "libstp/engine/wire/icrc.h"
#include "libstp/engine/verbs/tx.h"
#include "libstp/engine/wire/hello.h"
#include "libstp/engine/wire/stream.h"
#include "world.h"

struct sim_node;

struct sim_path {
	u64 rate; /* bits per second */
	u64 delay;
	u32 queue; /* bytes */
	u32 loss;
	u32 duplication;
	u32 reordering;
	u32 corruption; /* of datagrams with a CRC: the UDP checksum guards the others */
	u32 marking;	/* with ECN's Congestion Experienced */
	u32 mark_above; /* unless zero, so is whatever finds this many bytes in the queue */
	u32 mtu;	/* unless zero, larger frames vanish */
	u64 lateness;	/* the most by which a duplicate or a reordered frame lags */
};

/* One UDP datagram. Any that are left when the run ends are freed. */
struct sim_frame {
	struct sim_event event;
	struct stp_list in_world;
	struct stp_list in_socket;
	struct sim_node *from, *to;
	u32 size;
	u32 rest_of_run; /* bytes that follow it in the same offloaded send */
	u8 traffic_class;
	bool is_damaged;
	u8 data[];
};

/*
 * Sees each frame as it is sent, and returns false to drop it. For a datagram of a stream, the
 * packet has only STP_OP_STREAM, and the length and the bytes of its stretch.
 */
typedef bool sim_watcher(void *context, const struct sim_frame *frame,
			 const struct stp_packet *packet);

void sim_watch(sim_watcher *watcher, void *context);

struct sim_frame *sim_frame_create(struct sim_node *from, struct sim_node *to, u32 size);
struct sim_frame *sim_frame_copy(const struct sim_frame *frame);
struct sim_frame *sim_frame_of(struct sim_node *from, struct sim_node *to,
			       const struct stp_packet *packet);
void sim_frame_free(struct sim_frame *frame);
struct stp_flow sim_frame_flow(const struct sim_frame *frame);

/* These return false if the frame is not of their kind, or is ill-formed. */
bool sim_frame_header(const struct sim_frame *frame, struct stp_stream_header *header);
bool sim_frame_hello(const struct sim_frame *frame, struct stp_hello *hello);

/* The packet that a watcher sees. */
bool sim_frame_parse(const struct sim_frame *frame, struct stp_packet *packet);

/* Decodes a stretch of a stream that is a few whole packets. Any other gives zero. */
u32 sim_stretch_packets(const struct stp_packet *stretch,
			struct stp_packet packets[STP_BURST_PACKETS]);

/* Gives the frame a right ICRC or CRC, if it is long enough. */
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

void sim_launch(struct sim_frame *frame);
void sim_network_begin(void);
void sim_network_end(void);
void sim_network_join(struct sim_node *node);
void sim_network_replace(const struct sim_node *old, struct sim_node *node);
struct sim_node *sim_network_find(const struct stp_gid *gid);

#endif

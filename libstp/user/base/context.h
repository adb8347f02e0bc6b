/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A context is one open device in a process: an engine, its two paths, and the thread that runs
 * it while the program does not. One lock covers all of it.
 */
#ifndef STP_USER_BASE_CONTEXT_H
#define STP_USER_BASE_CONTEXT_H

#include <pthread.h>

#include "daemon.h"
#include "events.h"
#include "extents.h"
#include "libstp/control/messages.h"
#include "libstp/device.h"
#include "libstp/engine/extensions/debug/inspect.h"
#include "libstp/engine/transport/run.h"
#include "libstp/user/shm/peers.h"
#include "libstp/user/udp/receiver.h"
#include "libstp/user/udp/sender.h"
#include "progress.h"

/* See extensions/pagers.h. */
struct stp_pagers {
	struct stp_list jobs;
	pthread_cond_t has_job;
	pthread_t thread; /* from the first long transfer on */
	int page_map;	  /* likewise; -1 if the process may not read its own */
	bool has_thread;
	bool stopping;
};

/* See memory/watch.h. */
struct stp_watch {
	struct stp_extents extents;
	struct stp_list node;
	u32 visitors; /* threads that wait for the context's lock or hold it, to unmap */
	struct stp_context *next_stopped;
};

/* See listing.h. */
struct stp_listing {
	struct stp_resources *tables; /* or NULL */
	u32 first_free;
};

/* See extensions/debug.h. */
struct stp_applied_debug {
	struct stp_user user;
	u32 slot;
	u32 qp_errors;
	bool is_opening_taps;
	u32 tap_ids[STP_MAX_TAPS];
	struct stp_tap taps[STP_MAX_TAPS];
};

struct stp_context {
	struct stp_device device;
	struct stp_list node; /* among the process's */
	pthread_mutex_t lock;
	struct stp_settings settings;
	bool is_dead; /* the program has closed its descriptors */
	struct stp_daemon daemon;

	int control;
	int notifications;
	int doorbell;
	struct stp_context_page *page;
	struct stp_counters *counters;
	bool has_whole_page;
	u32 max_qp_entries;
	u32 first_free_qp_entry; /* or an earlier one */
	const struct stp_port_page *port_page;
	struct stp_port_state port;
	u32 port_sequence;

	u32 blocks[STP_MAX_BLOCKS_PER_CONTEXT];
	u32 block_users[STP_MAX_BLOCKS_PER_CONTEXT];
	u32 num_blocks;
	u32 next_qpn;
	u32 udp_users; /* reasons to poll the socket: each route, and a recent datagram */

	u64 pages_charged; /* against the memlock limit */
	struct stp_list objects;
	struct stp_list groups;
	struct stp_events events;
	struct stp_object root; /* owns the events of the port and the device */
	u32 randoms[64];
	u32 num_randoms;

	struct stp_progress progress;
	struct stp_pagers pagers;
	struct stp_watch watch;
	struct stp_listing listing;
	struct stp_applied_debug debug;
	struct stp_shm_peers shm;
	struct stp_engine engine;
	struct stp_peers peers;
	struct stp_receiver receiver;
	struct stp_sender sender;
};

extern const struct stp_device_ops stp_user_ops;

static inline struct stp_context *stp_context_of(struct stp_device *device)
{
	return stp_container_of(device, struct stp_context, device);
}

static inline struct stp_context *stp_context_of_engine(struct stp_engine *engine)
{
	return stp_container_of(engine, struct stp_context, engine);
}

/* Its objects must be gone. */
void stp_context_close(struct stp_context *context);

/* Closes its sockets to stpd and its member of the UDP group, and leaves its multicast groups. */
void stp_context_disconnect(struct stp_context *context);

/* Handles what stpd has sent. Returns false if there is more to do, and no event to wait for. */
bool stp_context_take_notifications(struct stp_context *context);

/* Catches up with the port page, raising events for what has changed. */
void stp_context_follow_port(struct stp_context *context);

int stp_context_check_address(const struct stp_context *context, const struct stp_address *address);

/* Keeps track of the process's contexts, for fork, exit and moves of descriptors. */
void stp_registry_add(struct stp_context *context);
void stp_registry_remove(struct stp_context *context);

#endif

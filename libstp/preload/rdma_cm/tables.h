/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The program's side of its IDs, channels and events. stpd never sees them. A forked child shares
 * them at the same address, as it shares the channels' descriptors.
 */
#ifndef STP_PRELOAD_RDMA_CM_TABLES_H
#define STP_PRELOAD_RDMA_CM_TABLES_H

#include <pthread.h>
#include <sys/types.h>

#include "libstp/control/cm_memory.h"

#define MAX_ITEMS (2 * STP_CM_MAX_CELLS)

struct event {
	struct stp_list link;
	struct stp_list in_id;
	struct id *id;
	union {
		struct id *newcomer; /* CONNECT_REQUEST */
		struct group *group; /* MULTICAST_JOIN */
		u64 argument;	     /* USER, INTERNAL */
	};
	u32 type;
	s32 status;
	bool has_param; /* in its cell, or in the newcomer's */
};

/* Joining only names a group. Packets start to arrive when librdmacm attaches the QP to it. */
struct group {
	struct stp_list link;
	struct event *event; /* NULL once it is taken */
	struct id *id;
	u64 uid;
	struct stp_gid gid;
};

struct channel {
	struct stp_list ids;
	struct stp_list events;
	ino_t inode;
	bool is_unattended; /* a destroyer has waited in vain since an event was last asked for */
	bool is_slept_on;   /* a thread has blocked for an event, rather than seen it with poll() */
	bool fetcher_is_away; /* none has asked for an event since the last was taken */
	bool has_spare_bytes; /* its pipe may hold more than one, after a takeover */
};

struct id {
	struct stp_list in_channel;
	struct stp_list events;
	struct stp_list groups;
	struct channel *channel;
	u64 uid; /* the program's name for it; zero in a request that has not been accepted */
	u32 events_collected, events_taken;
	bool owns_port; /* one that others may know, and want as soon as it is destroyed */
	bool has_route;
	bool is_connecting;
};

/* The program's half of the cell with the same index. */
struct handle_entry {
	enum {
		ENTRY_FREE,
		ENTRY_ID,
		ENTRY_CHANNEL
	} kind;
	u64 last_command; /* zero if stpd has had none for it */
	union {
		struct stp_list in_free;
		struct id id;
		struct channel channel;
	};
};

struct item {
	bool is_group;
	union {
		struct item *next_free;
		struct event event;
		struct group group;
	};
};

struct tables {
	pthread_mutex_t lock; /* covers these and the session */
	struct stp_list free_entries;
	u32 last_handle, num_cells;
	struct item *free_items;
	u32 num_items;
	struct handle_entry entries[STP_CM_MAX_CELLS];
	struct item items[MAX_ITEMS];
};

struct session;

/* These three return NULL if there is no room, and otherwise something that is zero. */
struct tables *tables_create(void);
struct handle_entry *entry_take(struct session *session);
struct item *item_take(struct tables *tables);

void entry_free(struct tables *tables, struct handle_entry *entry);
void item_free(struct tables *tables, struct item *item);

#define ENTRY_OF(object, member) stp_container_of(object, struct handle_entry, member)
#define ITEM_OF(object, member)	 stp_container_of(object, struct item, member)

static inline u32 handle_of(const struct tables *tables, const struct handle_entry *entry)
{
	return entry - tables->entries;
}

#endif

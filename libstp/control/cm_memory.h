/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The memory that a program shares with stpd for rdma_cm. The program puts commands in a ring, and
 * seldom waits for them. stpd keeps a record of each ID here, from which the program answers its
 * own questions and a later stpd carries on. stpd saves a record before anything that follows from
 * it leaves, so its death loses only messages, which the CM repeats.
 */
#ifndef STP_CONTROL_CM_MEMORY_H
#define STP_CONTROL_CM_MEMORY_H

#include <netinet/in.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/rdma_user_cm.h>

#include "libstp/cm/cm.h"
#include "libstp/os/sockaddr.h"

#define STP_CM_MAX_CELLS (1U << 17)
#define STP_CM_RING_SIZE 32

/* A connection has at most three events between two commands. */
#define STP_CM_EVENT_SLOTS 4

/* The Q_Key of every datagram QP that rdma_cm sets up. */
#define STP_CM_DATAGRAM_QKEY 0x01234567

/* The numbers of librdmacm's enum rdma_cm_event_type, which the kernel's headers leave out. */
enum stp_ucm_event {
	STP_UCM_ADDR_RESOLVED = 0,
	STP_UCM_ADDR_ERROR = 1,
	STP_UCM_ROUTE_RESOLVED = 2,
	STP_UCM_CONNECT_REQUEST = 4,
	STP_UCM_CONNECT_RESPONSE = 5,
	STP_UCM_CONNECT_ERROR = 6,
	STP_UCM_UNREACHABLE = 7,
	STP_UCM_REJECTED = 8,
	STP_UCM_ESTABLISHED = 9,
	STP_UCM_DISCONNECTED = 10,
	STP_UCM_MULTICAST_JOIN = 12,
	STP_UCM_TIMEWAIT_EXIT = 15,
	STP_UCM_USER = 18,
	STP_UCM_INTERNAL = 19,
};

enum stp_cm_code {
	STP_CM_BIND,
	STP_CM_LISTEN,
	STP_CM_RESOLVE,
	STP_CM_CONNECT,
	STP_CM_ACCEPT,
	STP_CM_CONFIRM,
	STP_CM_REJECT,
	STP_CM_DISCONNECT,
	STP_CM_ESTABLISH,
	STP_CM_MIGRATE,
	STP_CM_DESTROY,
	STP_CM_NUM_CODES
};

/* stpd hears of an ID with its first command, and each command moves it to `channel`. */
struct stp_cm_command {
	u32 code;
	u32 id;
	u32 channel;
	union {
		u32 backlog;	/* LISTEN */
		u32 timeout_ms; /* RESOLVE */
		u32 reason;	/* REJECT */
		u32 has_served; /* DESTROY: the program has taken an event of it */
	};
	union {
		union stp_sockaddr address;	  /* BIND, RESOLVE */
		struct rdma_ucm_conn_param param; /* CONNECT, ACCEPT, REJECT */
	};
};

/* What the program has chosen for an ID. */
struct stp_cm_options {
	u16 port_space;
	u8 qp_type;
	u8 reuse_address;
	u8 one_family, one_family_chosen;
	u8 traffic_class, traffic_class_chosen;
	u8 ack_timeout, ack_timeout_chosen;
};

enum stp_cm_id_state {
	STP_CM_ID_IDLE,
	STP_CM_ID_BOUND,
	STP_CM_ID_LISTENING,
	STP_CM_ID_RESOLVING,
	STP_CM_ID_RESOLVED,
	STP_CM_ID_CONNECTING, /* and from then on: its connection has the rest */
	STP_CM_ID_ENDED,      /* destroyed, or its channel has been closed */
};

/* Where an ID's own address lies on the device. */
struct stp_cm_device {
	u64 node_guid;
	struct stp_gid gid, remote_gid; /* as its QPs use them, which may be stand-ins */
	u32 gid_index;
	u32 mtu; /* the largest path MTU, as the CM encodes it */
};

struct stp_cm_record {
	u64 last_command; /* how many the ring had taken with the last one for this ID */
	s32 result;	  /* of that command: zero or a negative errno */
	u32 num_events;
	u32 channel;
	u32 listener; /* in a request that has not been accepted */
	u32 state;
	u32 backlog, timeout_ms;
	u32 first_psn;
	u32 withdrawal; /* the reason for which a request was taken back */
	u16 port_space;
	u8 qp_type;
	u8 has_port, one_family, shows_device, has_connection, is_destroyed;
	union stp_sockaddr source, destination;
	struct stp_cm_ends ends; /* `local` is zero until the ID is tied to the device */
	struct stp_cm_path path;
	struct stp_cm_device device;
	struct stp_cm_saved connection;
};

union stp_cm_param {
	struct rdma_ucm_conn_param conn;
	struct rdma_ucm_ud_param ud; /* but for its address */
};

struct stp_cm_event_slot {
	u32 next; /* what its channel's `news` held before it */
	u32 type;
	s32 status;
	u32 has_param;
};

/*
 * A channel's `news` is a stack of event slots, or one of these. Whoever changes it from IDLE puts
 * a byte in the channel's pipe. Whoever reads that byte either puts it back or restores IDLE.
 */
enum {
	STP_CM_IDLE,
	STP_CM_SIGNALLED,
};

/* The bits of `guard`, by which no event follows the destruction of its ID. */
enum {
	STP_CM_POSTING = 1,   /* stpd is adding to `news` */
	STP_CM_DESTROYED = 2, /* and may do so no more */
};

/* A channel or an ID, whose handle is its index. stpd deals the odd ones, to requests. */
struct stp_cm_cell {
	u32 news;
	u32 guard;
	u32 waiting; /* requests that the program has not taken from a listener */
	u32 version; /* its last bit chooses the record; zero if there is none */
	struct stp_cm_options options;
	struct stp_cm_event_slot events[STP_CM_EVENT_SLOTS];
	struct stp_cm_record records[2];
	union stp_cm_param params[2];
};

/* Its file grows as cells come into use. The doorbell is rung if the ring was empty. */
struct stp_cm_memory {
	u64 produced STP_CACHE_ALIGNED;
	u64 consumed STP_CACHE_ALIGNED;
	struct stp_cm_command ring[STP_CM_RING_SIZE] STP_CACHE_ALIGNED;
	struct stp_cm_cell cells[STP_CM_MAX_CELLS];
};

/* Returns a descriptor, or a negative errno. */
int stp_cm_memory_create(void);

/* Returns NULL and sets errno if `fd` is no such memory. Undo with munmap(). */
struct stp_cm_memory *stp_cm_memory_map(int fd);

u32 stp_cm_memory_cells(int fd);

/* Tries to make room for the cell `handle`, and returns how many there are. */
u32 stp_cm_memory_grow(int fd, u32 handle);

/* The record is zero if stpd has none. */
void stp_cm_record_read(const struct stp_cm_cell *cell, struct stp_cm_record *record);
void stp_cm_record_write(struct stp_cm_cell *cell, const struct stp_cm_record *record);

static inline bool stp_cm_is_request_handle(u32 handle)
{
	return handle % 2;
}

/* No handle is zero, so this is neither IDLE nor SIGNALLED. */
static inline u32 stp_cm_news_of(u32 handle, u32 event_number)
{
	return handle * STP_CM_EVENT_SLOTS + event_number % STP_CM_EVENT_SLOTS;
}

/* A rejection is the only message with data that can follow another. */
static inline union stp_cm_param *stp_cm_param_of(struct stp_cm_cell *cell, u32 event_type)
{
	return &cell->params[event_type == STP_UCM_REJECTED];
}

static inline void stp_cm_apply_options(struct stp_cm_path *path,
					const struct stp_cm_options *options)
{
	if (options->traffic_class_chosen)
		path->traffic_class = options->traffic_class;
	if (options->ack_timeout_chosen)
		path->ack_timeout = options->ack_timeout;
}

#endif

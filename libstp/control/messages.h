/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What stpd and its clients say to each other, one message to a SOCK_SEQPACKET datagram.
 * stpd greets a new connection with a reply, and stays for as long as a greeted one is open.
 * Each request draws one reply. Events travel on a second socket, which OPEN hands over.
 */
#ifndef STP_CONTROL_MESSAGES_H
#define STP_CONTROL_MESSAGES_H

#include "libstp/control/netlink.h"
#include "libstp/control/settings.h"
#include "libstp/control/umad.h"
#include "libstp/engine/counters/counters.h"
#include "libstp/engine/wire/wire.h"

/* Both ends must have the same: it covers these messages and all shared-memory layouts. */
#define STP_CONTROL_VERSION 2

#define STP_MAX_CONTEXTS 1024 /* OPEN fails with EUSERS beyond it */

/* QP numbers are dealt in blocks, and a block belongs to one context. */
#define STP_QPN_BLOCK_SIZE	   (1U << STP_QPN_BLOCK_SHIFT)
#define STP_MAX_BLOCKS_PER_CONTEXT 8

enum stp_request_type {
	/* Asks for the sysfs tree of `netdevs`. May send a pidfd: stpd stays until it ends. */
	STP_REQUEST_INSTANCE = 1,
	/*
	 * Makes this connection a context. Sends its context page, its doorbell (an eventfd)
	 * and stpd's end of its event socket. Receives the port page, the file to count into, the
	 * claim on its QP numbers and, unless `port_error` is set, the socket to receive from.
	 */
	STP_REQUEST_OPEN,
	/* Asks for another block of QP numbers. ENOSPC if there is none to give. */
	STP_REQUEST_BLOCK,
	/*
	 * Sends a ring for context `peer` to read, which may be the caller itself.
	 * Receives the peer's context page and doorbell. ENOENT if it has gone; ENOBUFS if
	 * either context has left too many notifications unread; EAGAIN if the peer should first
	 * read those that it has.
	 */
	STP_REQUEST_ATTACH,
	/* Receives a memfd with the report that stpctl prints. */
	STP_REQUEST_STATUS,
	/* Opens the rdma_cm channel `cm_channel`. Sends the writing end of its pipe. */
	STP_REQUEST_RDMA_CM_OPEN,
	/* Waits for the commands in the ring. The first restores what an earlier stpd has saved. */
	STP_REQUEST_RDMA_CM,
	/* Opens a umad file. Sends the writing end of its pipe, through which answers come. */
	STP_REQUEST_UMAD_OPEN,
	/* Sends a MAD, and the file's reading end. */
	STP_REQUEST_UMAD,
	/* Asks for the LID that stands for `gid`. ENOSPC if there is none to give. */
	STP_REQUEST_PEER_LID,
	/* Asks, and may choose, whether other machines can clear the PMA's counters. */
	STP_REQUEST_REMOTE_CLEAR,
	/* Changes the debug configuration. */
	STP_REQUEST_DEBUG_UPDATE,
	/* Sends the memory of a tap, which lasts as long as this connection. EBUSY if too many. */
	STP_REQUEST_TAP,
	/* Receives the memory of the tap `tap_id`. ENOENT if it has gone. */
	STP_REQUEST_TAP_MEMORY,
	/* Asks for a process that has not acknowledged the latest update. ENOENT if all have. */
	STP_REQUEST_UNACKNOWLEDGED,
	/* Receives a memfd with RDMA netlink's answer. ENODEV if it is the kernel's to give. */
	STP_REQUEST_NETLINK,
	/*
	 * Sends the memory of cm_memory.h, for the two rdma_cm requests above. Receives its
	 * doorbell and, in `tree`, an abstract name for the caller to give its socket.
	 */
	STP_REQUEST_RDMA_CM_JOIN,
	/* Sends a channel's reading end. Receives its memory and its writing end. */
	STP_REQUEST_RDMA_CM_REOPEN,
	/* May send the store of an earlier stpd. Receives this one's, unless it is a guest. */
	STP_REQUEST_STORE,
	/* As OPEN, for a context of an earlier stpd. Sends its claim too. */
	STP_REQUEST_RESUME,
	/* Asks to hear when context `peer` goes. EAGAIN if it has yet to resume, or ENOENT. */
	STP_REQUEST_WATCH,
	/* Another user's first request, after a greeting of EPERM. The key makes it a guest. */
	STP_REQUEST_ADMIT,
	/* A guest sends its root, and receives what INSTANCE named. EPERM if it needs a mirror. */
	STP_REQUEST_TREE,
	/* Receives what a mirror of `netdevs` shows. stpd hangs up when any port next changes. */
	STP_REQUEST_VIEWS,
};

/* The descriptors that come with OPEN and RESUME, and with their replies. */
enum {
	STP_OPEN_PAGE,
	STP_OPEN_DOORBELL,
	STP_OPEN_EVENTS,
	STP_RESUME_CLAIM,
};

enum {
	STP_OPENED_PORT_PAGE,
	STP_OPENED_COUNTERS,
	STP_OPENED_CLAIM,
	STP_OPENED_SOCKET,
};

/* What a context had of the earlier stpd. */
struct stp_resumed {
	u64 id;
	u32 has_socket;
	u32 num_blocks;
	u32 blocks[STP_MAX_BLOCKS_PER_CONTEXT];
};

/* A guest counts in memory of its own, from which stpd adds to the totals. */
struct stp_guest_counters {
	struct stp_counters counted;
	struct stp_counters added;
};

enum stp_remote_clear {
	STP_REMOTE_CLEAR_AS_IS,
	STP_REMOTE_CLEAR_ON,
	STP_REMOTE_CLEAR_OFF,
};

struct stp_request {
	u32 version;
	u32 type;
	struct stp_netdevs netdevs; /* INSTANCE, OPEN, STATUS, RDMA_CM_JOIN, UMAD_OPEN */
	u32 udp_only;		    /* OPEN */
	struct stp_gid gid;	    /* PEER_LID */
	u64 peer;		    /* ATTACH, WATCH */
	union {
		u32 cm_channel;
		u32 cm_wants_port; /* RDMA_CM: look for dead programs first */
		struct stp_umad umad;
		struct stp_netlink_request netlink;
		struct {
			char kernel_device[STP_DEVICE_NAME_SIZE]; /* UMAD_OPEN: empty for stpd's
								     own, */
			u32 device_number;			  /* of which it is this one */
		};
		u32 remote_clear;
		struct stp_debug_update update;
		struct stp_tap_spec tap;
		u32 tap_id;
		struct stp_resumed resumed;
		struct stp_guest_key guest_key;
	};
};

struct stp_reply {
	u32 version;
	s32 error;	/* zero or a positive errno */
	s32 port_error; /* INSTANCE, OPEN: why stpd could not take the UDP port, or zero */
	u32 block;	/* OPEN, BLOCK: the first QP number, shifted by STP_QPN_BLOCK_SHIFT */
	u32 tally;	/* OPEN: the offset of the context's page in the file to count into */
	u32 slot;	/* OPEN: its ring in each tap */
	u32 process;	/* OPEN, UNACKNOWLEDGED: as stpd numbers it */
	u64 context;	/* OPEN: the caller's id. Never zero or reused. */
	char tree[256]; /* INSTANCE: the directory that stands for "/" */
	union {
		u32 cm_is_running; /* RDMA_CM_JOIN: another process has handed it over */
		u32 cm_channel;	   /* RDMA_CM_REOPEN */
		struct {
			u32 tree_is_shared; /* INSTANCE: so it outlasts this connection */
			struct stp_guest_key guest_key; /* INSTANCE, from root to root */
		};
		struct {
			u32 is_guest;	/* OPEN: it counts in a struct stp_guest_counters */
			u32 is_relayed; /* OPEN: its socket brings what stpd forwards */
		};
		u32 is_queued;	    /* ATTACH: stpd still has the ring, and would take it along */
		u32 kernel_follows; /* NETLINK: its devices are listed after ours */
		u32 lid;
		u32 remote_clear;
	};
};

enum stp_notification_type {
	/* Comes with a ring that `peer` writes, its context page and its doorbell. */
	STP_NOTIFICATION_RX_RING = 1,
	/* A context that this one exchanged a ring with has gone. */
	STP_NOTIFICATION_PEER_GONE,
	/* A Hello for one of this context's QPs arrived on QP1. May be dropped. */
	STP_NOTIFICATION_MAD,
	/* The port page has changed. */
	STP_NOTIFICATION_PORT,
};

struct stp_notification {
	u32 type;
	u64 peer;		    /* RX_RING, PEER_GONE */
	struct stp_gid source;	    /* MAD */
	struct stp_gid destination; /* MAD */
	u8 mad[256];
};

#endif

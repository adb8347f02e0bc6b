/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The pages of shared memory through which contexts and stpd see each other. */
#ifndef STP_CONTROL_PAGES_H
#define STP_CONTROL_PAGES_H

#include <net/if.h>
#include <pthread.h>

#include "libstp/engine/abi/abi.h"
#include "libstp/engine/counters/counters.h"
#include "libstp/engine/abi/debug_config.h"
#include "libstp/engine/abi/peer_summary.h"
#include "libstp/engine/abi/qp_summary.h"
#include "libstp/engine/abi/ack_record.h"
#include "libstp/engine/wire/wire.h"

#define STP_GID_TABLE_SIZE 32

struct stp_gid_entry {
	struct stp_gid gid; /* zero in an empty slot */
	u32 ifindex;
	u32 link_mtu;
};

struct stp_posted_tap {
	u32 id; /* zero in a free place */
	struct stp_tap_spec spec;
};

/* What stpctl has asked of every context. */
struct stp_shared_debug {
	struct stp_debug_config config;
	u32 number;    /* grows with each change */
	u32 qp_errors; /* grows each time that `failed` is to be acted on */
	struct stp_selector failed;
	struct stp_posted_tap taps[STP_MAX_TAPS];
};

struct stp_port_state {
	u64 node_guid; /* host byte order */
	u32 active;    /* whether any listed address is on a running interface */
	u32 link_mtu;  /* the largest of the GIDs' interfaces; loopback's only if it is first */
	struct stp_gid_entry gids[STP_GID_TABLE_SIZE];
	struct stp_shared_debug shared_debug;
};

#define STP_NUM_QPN_BLOCKS	((STP_24_BITS + 1) >> STP_QPN_BLOCK_SHIFT)
#define STP_MAX_LOCAL_ADDRESSES 4096

/* What a context needs to choose the path to a QP, without asking stpd. */
struct stp_directory {
	u64 owners[STP_NUM_QPN_BLOCKS]; /* zero unless shared memory may reach the block's context
					 */
	u32 users[STP_NUM_QPN_BLOCKS];
	u32 sequence; /* odd while stpd is writing the addresses */
	u32 num_addresses;
	struct stp_gid addresses[STP_MAX_LOCAL_ADDRESSES]; /* this machine's, sorted */
};

/* stpd writes it and contexts read it, with the functions below. */
struct stp_port_page {
	u32 sequence; /* odd while stpd is writing */
	struct stp_port_state state;
	struct stp_directory directory;
};

void stp_port_page_read(const struct stp_port_page *page, struct stp_port_state *state);
void stp_port_page_write(struct stp_port_page *page, const struct stp_port_state *state);

/* A zero GID stands for this machine. */
bool stp_directory_is_local(const struct stp_directory *directory, const struct stp_gid *gid);

/* The context that has `qpn`, if shared memory joins it to the one with `own_block`; or zero. */
u64 stp_directory_owner(const struct stp_directory *directory, u32 own_block, u32 qpn);

/* Sorts `addresses`. */
void stp_directory_write_addresses(struct stp_directory *directory, struct stp_gid *addresses,
				   u32 count);

/* Whether a context needs its doorbell rung to notice a new packet. */
enum stp_wakeup {
	STP_WAKEUP_POLLED, /* no: its program is polling */
	STP_WAKEUP_AWAKE,  /* no, but its progress thread may be about to sleep */
	STP_WAKEUP_ASLEEP, /* yes */
};

struct stp_qp_entry {
	u32 qpn; /* zero in a free entry */
	u32 type;
	struct stp_ack_record ack;
	struct stp_qp_counters counters;
	struct stp_qp_summary summary;
};

/* A context writes it; stpd and local peers read it. */
struct stp_context_page {
	/* Robust, and held by the progress thread: the kernel marks it at exit and at exec. */
	pthread_mutex_t alive;
	s32 thread_id;	   /* the progress thread, in the context's PID namespace */
	u64 pid_namespace; /* its inode number, or zero if unknown */
	u64 own_address;   /* where the context has this page mapped */
	u64 nonce;

	u32 wakeup STP_CACHE_ALIGNED;
	u32 sleep_count; /* grows before each time that `wakeup` becomes ASLEEP */

	u32 num_qps STP_CACHE_ALIGNED;
	u32 num_cqs;
	u32 num_mrs;
	u32 debug_acknowledged;
	u32 has_qp_entry_index; /* a limit on the size of files may leave no room for it */
	u32 num_qp_entries;	/* none beyond has ever been used, so none beyond takes memory */
	struct stp_qp_entry qp_entries[STP_MAX_QPS];
	/* By the context's block, and the QP's place in it. */
	u16 qp_entry_index[STP_MAX_QPS >> STP_QPN_BLOCK_SHIFT][1 << STP_QPN_BLOCK_SHIFT];
	struct stp_peer_summaries peers;
};

/* The entry of a QP, or NULL. */
const struct stp_qp_entry *stp_context_page_find_qp(const struct stp_context_page *page, u32 qpn);

/* Under a limit on the size of files, the page's memfd has only as many entries as fit. */
#define STP_LEAST_CONTEXT_PAGE offsetof(struct stp_context_page, qp_entries)

static inline u32 stp_qp_entries_within(size_t page_size)
{
	return stp_min((page_size - STP_LEAST_CONTEXT_PAGE) / sizeof(struct stp_qp_entry),
		       STP_MAX_QPS);
}

#endif

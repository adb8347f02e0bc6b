/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * An area is the piece of shared memory through which one context sends to another. Its packets are
 * those of the wire, less padding and ICRC, so they meet the same checks. A payload travels in one
 * of three ways:
 *  - Up to about 100 bytes lie in the packet's slot.
 *  - Below the link's min_reference, or where process_vm_readv() is refused, it is copied into the
 *    bounce buffer and out again, 32 KiB at a time, so that both processes copy at once.
 *  - From there up, the bounce buffer holds only a reference: a rendezvous descriptor that says
 *    where up to 1 MiB lies in the sender. The receiver copies it from there.
 */
#ifndef STP_USER_SHM_AREA_H
#define STP_USER_SHM_AREA_H

#include <sys/uio.h>

#include "libstp/engine/abi/abi.h"
#include "libstp/engine/verbs/link.h"
#include "lease.h"

#define STP_LEAST_PAGE	     4096
#define STP_SHM_SLOTS	     512
#define STP_SHM_WRITE_GRANTS 16
#define STP_SHM_SHARES	     256
#define STP_BOUNCE_SIZE	     (256 * 1024)
#define STP_LOCAL_PAYLOAD    (32 * 1024)
#define STP_LOCAL_REFERENCE  (1024 * 1024)
#define STP_LOCAL_HEADERS    (STP_BTH_SIZE + STP_ATOMIC_ETH_SIZE)

enum stp_slot_kind {
	STP_SLOT_INLINE,
	STP_SLOT_BOUNCE,
	STP_SLOT_REFERENCE,
	STP_SLOT_REWIND, /* no packet: the next one is in the first slot. See width.h. */
};

/* What the IP header would have said of a datagram. */
struct stp_slot_origin {
	struct stp_gid source;
	struct stp_gid destination;
	u8 traffic_class;
	u8 hop_limit;
};

struct stp_slot {
	u32 stamp;
	u16 kind;
	u8 path_mtu; /* as in struct stp_origin */
	u8 has_ack;  /* an ACK for the same QP rides along, which saves it a cache line's trip */
	u32 length;  /* of the payload */
	u32 bounce_offset;
	u32 ack_psn;
	union {
		u8 data[2 * STP_CACHE_LINE - 20]; /* the headers, then an inline payload */
		struct {
			u8 datagram[2 * STP_CACHE_LINE - 20 - sizeof(struct stp_slot_origin)];
			struct stp_slot_origin origin;
		};
	};
};

/* Says where a payload lies in the sender, who owns the lease. See pull.c. */
struct stp_reference {
	struct stp_lease lease;
	u32 count;
	u8 tail[STP_TAIL_SIZE]; /* a copy, so that it can land last with no second system call */
	struct iovec pieces[];
};

/* A lease's state once the sender has written all of its half. After a failure it is zero. */
#define STP_SPLIT_DONE STP_LEASE_TICKET_STEP

/* The receiver of a reference asks the sender, which is idle meanwhile, to do half of the copy. */
struct stp_split_copy {
	struct stp_lease lease; /* the receiver owns it, and it is good for one copy */
	u32 position;		/* of the reference's slot */
	u32 length;		/* from the start of its payload */
	u32 count;
	struct iovec pieces[STP_MAX_SGE];
};

/* See write_grants.h. */
struct stp_write_grant {
	struct stp_lease lease STP_CACHE_ALIGNED;
	u32 qpn;
	u32 key;
	struct stp_region region;
	struct iovec pieces[2]; /* where the sender is writing */
};

/* See shares.h. */
struct stp_share {
	struct stp_lease lease STP_CACHE_ALIGNED;
	u32 owner_qpn;
	u32 holder_qpn;
	u32 key;
	u32 access;
	s32 memory; /* the owner's descriptor, and the file that it stands for */
	u64 device;
	u64 inode;
};

struct stp_shm_area {
	/* The receiver's. */
	u32 takes_references STP_CACHE_ALIGNED;
	u32 failed_references;
	u32 num_shares; /* none beyond has ever been used */
	u32 last_ticket;

	struct stp_split_copy split STP_CACHE_ALIGNED;
	struct stp_write_grant grants[STP_SHM_WRITE_GRANTS];
	struct stp_ring_header header __attribute__((aligned(2 * STP_CACHE_LINE)));
	struct stp_slot slots[STP_SHM_SLOTS];
	u8 bounce[STP_BOUNCE_SIZE] __attribute__((aligned(STP_LEAST_PAGE)));
	struct stp_share shares[STP_SHM_SHARES];
};

_Static_assert(sizeof(struct stp_slot) == 2UL * STP_CACHE_LINE, "a slot is two cache lines");

static inline struct stp_slot *stp_shm_area_slot(struct stp_shm_area *area, u32 position)
{
	return &area->slots[position % STP_SHM_SLOTS];
}

/* The position that follows a rewind at this one. */
static inline u32 stp_shm_next_lap(u32 position)
{
	return (position | (STP_SHM_SLOTS - 1)) + 1;
}

/*
 * Where a slot's payload lies, or NULL if the sender has described bytes outside the slot or the
 * bounce buffer. `kind` and `length` are the caller's own copies, as the slot can still change.
 */
STP_INLINE const u8 *stp_slot_payload(const struct stp_shm_area *area, const struct stp_slot *slot,
				      u32 kind, u32 header_size, u32 length)
{
	u32 offset;

	if (likely(kind == STP_SLOT_INLINE))
		return (u64)header_size + length <= sizeof(slot->data) ? slot->data + header_size
								       : NULL;
	offset = stp_read_once(&slot->bounce_offset);
	if (kind != STP_SLOT_BOUNCE || (u64)offset + length > STP_BOUNCE_SIZE)
		return NULL;
	return area->bounce + offset;
}

static inline void stp_shm_area_attach(struct stp_ring *ring, struct stp_shm_area *area)
{
	stp_ring_attach(ring, (struct stp_ring_map){ &area->header, STP_SHM_SLOTS,
						     sizeof(struct stp_slot) });
}

#endif

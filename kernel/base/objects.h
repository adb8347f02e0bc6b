/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The objects of verbs, each around the engine's. For a kernel client's queue this side is also
 * what the provider is for a process: it keeps the other end of the ring, under a spinlock.
 */
#ifndef STP_KERNEL_BASE_OBJECTS_H
#define STP_KERNEL_BASE_OBJECTS_H

#include "context.h"
#include "pages.h"

struct stp_kpd {
	struct ib_pd ib;
	struct stp_pd *inner;
	struct stp_account *account;
};

struct stp_kah {
	struct ib_ah ib;
	struct stp_address address;
	struct stp_account *account;
};

struct stp_kmr {
	struct ib_mr ib;
	struct stp_pages *pages; /* NULL for a DMA region */
	struct stp_watch *watch; /* NULL until its process asks whether it is whole */
	u32 key;		 /* as it was made */
	u32 first_byte;		 /* of a fast region, within its first page */
};

struct stp_client_ring {
	spinlock_t lock; /* for the client's threads and interrupts */
	struct stp_ring ring;
};

struct stp_kcq {
	struct ib_cq ib;
	struct stp_cq *inner;
	struct stp_account *account;
	struct stp_reporter reporter;
	struct stp_client_ring client; /* its lock also serves a process's arming */
	struct stp_mmap_entry mmap;
	struct mutex resizing; /* against another resize */
	bool is_user;

	/* A kernel client's completion vector. */
	int processor;
	atomic_t interrupts; /* that are under way */
	call_single_data_t interrupt;
};

struct stp_ksrq {
	struct ib_srq ib;
	struct stp_rq *inner;
	struct stp_reporter reporter;
	struct stp_client_ring client;
	struct stp_mmap_entry mmap;
};

struct stp_kqp {
	struct ib_qp ib;
	struct stp_qp *inner;
	struct stp_qp_record record;
	struct list_head node;
	struct stp_reporter reporter;
	struct stp_doorbell doorbell;
	struct stp_qp_caps caps;
	bool is_user;
	struct stp_client_ring send, receive;
	struct stp_mmap_entry send_mmap, receive_mmap;
	u32 polled_receives;	/* QP1's, as a position in its ring */
	struct stp_hold *holds; /* on the persistent regions that it has mapped */
};

#define stp_from_ib(kind, object) container_of(object, struct stp_k##kind, ib)

static inline void stp_client_ring_attach(struct stp_client_ring *client,
					  const struct stp_ring *ring)
{
	spin_lock_init(&client->lock);
	stp_ring_attach(&client->ring, stp_ring_map(ring));
}

#endif

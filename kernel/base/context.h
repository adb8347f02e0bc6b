/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A process's open device, and the rings that it may map. */
#ifndef STP_KERNEL_BASE_CONTEXT_H
#define STP_KERNEL_BASE_CONTEXT_H

#include <rdma/uverbs_ioctl.h>

#include "device.h"
#include "memlock.h"
#include "workers.h"

struct stp_kcontext {
	struct ib_ucontext ib;
	struct mutex lock; /* for the memory of the entries, and `delayed` */
	struct xarray mmaps;
	struct stp_account account;
	struct stp_workers *workers; /* NULL until it needs them */
	struct stp_charge delayed;   /* for the packets that its injected faults hold */
};

/* A ring that is lent to a process, and charged to its memlock limit as a card's would be. */
struct stp_mmap_entry {
	struct stp_kcontext *context;  /* NULL for a kernel client's ring */
	struct stp_charge charge;      /* only that process can map it */
	struct address_space *mapping; /* NULL unless it has been mapped */
	void *memory;
	size_t size;
	u64 offset;
};

static inline struct stp_kcontext *stp_kcontext_of(struct ib_udata *udata)
{
	return rdma_udata_to_drv_context(udata, struct stp_kcontext, ib);
}

/* `udata` is NULL for a kernel client's call. */
static inline struct stp_account *stp_account_of(struct stp_dev *dev, struct ib_udata *udata)
{
	return udata ? &stp_kcontext_of(udata)->account : &dev->accounts.kernel;
}

/* Reads what the provider has added to a command. What a later provider adds must be zero. */
int stp_command_read(void *command, size_t size, struct ib_udata *udata);
int stp_respond(struct ib_udata *udata, const struct stp_rings_response *response);

/* Charges for a ring that is yet to be made. After a failure, still end the entry. */
int stp_mmap_begin(struct stp_mmap_entry *entry, struct ib_udata *udata, size_t bytes);

/* Lets the process map this ring from now on, or none. */
struct stp_ring_offer stp_mmap_offer(struct stp_mmap_entry *entry, const struct stp_ring *ring);

/* Takes the pages from every mapping, which would keep them beyond their charge. None is on offer.
 */
void stp_mmap_revoke(struct stp_mmap_entry *entry);

/* Before the ring is freed. Harmless on a zeroed entry. */
void stp_mmap_end(struct stp_mmap_entry *entry);

extern const struct ib_device_ops stp_context_ops;

#endif

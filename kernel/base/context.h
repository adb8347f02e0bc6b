/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A process's open device, and the rings that it may map. */
#ifndef STP_KERNEL_BASE_CONTEXT_H
#define STP_KERNEL_BASE_CONTEXT_H

#include <rdma/uverbs_ioctl.h>

#include "device.h"

struct stp_kcontext {
	struct ib_ucontext ib;
	struct mutex lock; /* for the memory of the entries */
	struct xarray mmaps;
	struct stp_account account;
};

/* A ring that is lent to a process, and charged to its memlock limit as a card's would be. */
struct stp_mmap_entry {
	struct stp_kcontext *context; /* NULL for a kernel client's ring */
	struct mm_struct *mm;
	unsigned long charged_pages;
	void *memory;
	size_t size;
	u32 id;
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

/* Lends a ring, charging for `extra` bytes beside it. After a failure, still end the entry. */
int stp_mmap_begin(struct stp_mmap_entry *entry, struct ib_udata *udata,
		   const struct stp_ring *ring, size_t extra, struct stp_ring_offer *offer);

/* Makes its charge that for `bytes`. Only an increase can fail. */
int stp_mmap_charge(struct stp_mmap_entry *entry, size_t bytes);

/* Puts another ring in its place, or none. */
struct stp_ring_offer stp_mmap_renew(struct stp_mmap_entry *entry, const struct stp_ring *ring);

/* Before the ring is freed. Harmless on a zeroed entry. */
void stp_mmap_end(struct stp_mmap_entry *entry);

extern const struct ib_device_ops stp_context_ops;

#endif

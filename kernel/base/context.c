// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "context.h"

#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>

int stp_command_read(void *command, size_t size, struct ib_udata *udata)
{
	return udata->inlen < size
		       ? -EINVAL
		       : copy_struct_from_user(command, size, udata->inbuf, udata->inlen);
}

int stp_respond(struct ib_udata *udata, const struct stp_rings_response *response)
{
	if (udata->outlen < sizeof(*response))
		return -EINVAL;
	return ib_copy_to_udata(udata, (void *)response, sizeof(*response));
}

int stp_mmap_charge(struct stp_mmap_entry *entry, size_t bytes)
{
	long growth = DIV_ROUND_UP(bytes, PAGE_SIZE) - entry->charged_pages;
	u64 total = atomic64_add_return(growth, &entry->mm->pinned_vm);

	if (growth > 0 && total > rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT && !capable(CAP_IPC_LOCK)) {
		atomic64_sub(growth, &entry->mm->pinned_vm);
		return -ENOMEM;
	}
	entry->charged_pages += growth;
	return 0;
}

struct stp_ring_offer stp_mmap_renew(struct stp_mmap_entry *entry, const struct stp_ring *ring)
{
	struct stp_ring_map map = ring ? stp_ring_map(ring) : (struct stp_ring_map){};

	mutex_lock(&entry->context->lock);
	entry->memory = map.memory;
	entry->size = PAGE_ALIGN(stp_ring_bytes(map.slots, map.stride));
	mutex_unlock(&entry->context->lock);
	return (struct stp_ring_offer){ (u64)entry->id << PAGE_SHIFT, map.slots, map.stride };
}

int stp_mmap_begin(struct stp_mmap_entry *entry, struct ib_udata *udata,
		   const struct stp_ring *ring, size_t extra, struct stp_ring_offer *offer)
{
	struct stp_kcontext *context = stp_kcontext_of(udata);
	int error = xa_alloc(&context->mmaps, &entry->id, entry, xa_limit_31b, GFP_KERNEL);

	if (error)
		return error;
	entry->context = context;
	entry->mm = current->mm;
	mmgrab(entry->mm);
	error = stp_mmap_charge(entry, stp_ring_bytes(ring->mask + 1, ring->stride) + extra);
	if (!error)
		*offer = stp_mmap_renew(entry, ring);
	return error;
}

void stp_mmap_end(struct stp_mmap_entry *entry)
{
	struct stp_kcontext *context = entry->context;

	if (!context)
		return;
	mutex_lock(&context->lock);
	xa_erase(&context->mmaps, entry->id);
	mutex_unlock(&context->lock);
	stp_mmap_charge(entry, 0);
	mmdrop(entry->mm);
	entry->context = NULL;
}

static int insert_pages(struct vm_area_struct *vma, const struct stp_mmap_entry *entry)
{
	int error = 0;

	if (!entry || !entry->memory || vma->vm_end - vma->vm_start != entry->size ||
	    !(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	for (size_t at = 0; at < entry->size && !error; at += PAGE_SIZE)
		error = vm_insert_page(vma, vma->vm_start + at,
				       vmalloc_to_page(entry->memory + at));
	return error;
}

static int map_ring(struct ib_ucontext *ib, struct vm_area_struct *vma)
{
	struct stp_kcontext *context = container_of(ib, struct stp_kcontext, ib);
	int error;

	mutex_lock(&context->lock);
	error = insert_pages(vma, xa_load(&context->mmaps, vma->vm_pgoff));
	mutex_unlock(&context->lock);
	return error;
}

static int alloc_context(struct ib_ucontext *ib, struct ib_udata *udata)
{
	struct stp_kcontext *context = container_of(ib, struct stp_kcontext, ib);

	mutex_init(&context->lock);
	xa_init_flags(&context->mmaps, XA_FLAGS_ALLOC);
	return stp_account_open(&to_stp_dev(ib->device)->accounts, &context->account);
}

static void dealloc_context(struct ib_ucontext *ib)
{
	struct stp_kcontext *context = container_of(ib, struct stp_kcontext, ib);

	stp_account_close(&to_stp_dev(ib->device)->accounts, &context->account);
	xa_destroy(&context->mmaps);
}

/* Having it lets the device go while it is open. Mapped rings are ordinary pages, and can stay. */
static void disassociate_context(struct ib_ucontext *ib)
{
}

const struct ib_device_ops stp_context_ops = {
	.alloc_ucontext = alloc_context,
	.dealloc_ucontext = dealloc_context,
	.disassociate_ucontext = disassociate_context,
	.mmap = map_ring,
	INIT_RDMA_OBJ_SIZE(ib_ucontext, stp_kcontext, ib),
};

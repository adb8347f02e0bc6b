// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "context.h"

#include <linux/vmalloc.h>

/* All who open a device node share its address space, so no two rings' offsets overlap. */
#define RING_SHIFT 28

static atomic64_t rings_offered;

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

int stp_mmap_begin(struct stp_mmap_entry *entry, struct ib_udata *udata, size_t bytes)
{
	struct stp_kcontext *context = stp_kcontext_of(udata);
	int error;

	entry->offset = (u64)atomic64_inc_return(&rings_offered) << RING_SHIFT & S64_MAX;
	error = stp_charge_set(&entry->charge, bytes);
	if (!error)
		error = xa_insert(&context->mmaps, entry->offset >> RING_SHIFT, entry,
				  GFP_KERNEL_ACCOUNT);
	if (!error)
		entry->context = context;
	return error;
}

struct stp_ring_offer stp_mmap_offer(struct stp_mmap_entry *entry, const struct stp_ring *ring)
{
	struct stp_ring_map map = ring ? stp_ring_map(ring) : (struct stp_ring_map){};

	mutex_lock(&entry->context->lock);
	entry->memory = map.memory;
	entry->size = PAGE_ALIGN(stp_ring_bytes(map.slots, map.stride));
	mutex_unlock(&entry->context->lock);
	return (struct stp_ring_offer){ entry->offset, map.slots, map.stride };
}

void stp_mmap_revoke(struct stp_mmap_entry *entry)
{
	if (!entry->mapping)
		return;
	/* An mmap() that is under way has its pages, but is not yet listed in the address space. */
	mmap_read_lock(entry->charge.mm);
	mmap_read_unlock(entry->charge.mm);
	unmap_mapping_range(entry->mapping, entry->offset, BIT(RING_SHIFT), true);
}

void stp_mmap_end(struct stp_mmap_entry *entry)
{
	struct stp_kcontext *context = entry->context;

	if (context) {
		mutex_lock(&context->lock);
		xa_erase(&context->mmaps, entry->offset >> RING_SHIFT);
		mutex_unlock(&context->lock);
		/* A program whose device is removed goes on polling. */
		if (!READ_ONCE(to_stp_dev(context->ib.device)->is_leaving))
			stp_mmap_revoke(entry);
	}
	stp_charge_end(&entry->charge);
	entry->context = NULL;
}

static int insert_pages(struct vm_area_struct *vma, struct stp_mmap_entry *entry)
{
	int error = 0;

	if (!entry || !entry->memory || vma->vm_end - vma->vm_start != entry->size ||
	    (u64)vma->vm_pgoff << PAGE_SHIFT != entry->offset || !(vma->vm_flags & VM_SHARED) ||
	    vma->vm_mm != entry->charge.mm)
		return -EINVAL;
	entry->mapping = vma->vm_file->f_mapping;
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
	error = insert_pages(vma,
			     xa_load(&context->mmaps, vma->vm_pgoff >> (RING_SHIFT - PAGE_SHIFT)));
	mutex_unlock(&context->lock);
	return error;
}

static int alloc_context(struct ib_ucontext *ib, struct ib_udata *udata)
{
	struct stp_kcontext *context = container_of(ib, struct stp_kcontext, ib);

	mutex_init(&context->lock);
	xa_init_flags(&context->mmaps, XA_FLAGS_ACCOUNT);
	return stp_account_open(&to_stp_dev(ib->device)->accounts, &context->account);
}

static void dealloc_context(struct ib_ucontext *ib)
{
	struct stp_kcontext *context = container_of(ib, struct stp_kcontext, ib);

	stp_account_close(&to_stp_dev(ib->device)->accounts, &context->account);
	xa_destroy(&context->mmaps);
	stp_workers_put(context->workers);
	stp_charge_end(&context->delayed);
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

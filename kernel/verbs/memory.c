// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Memory regions (a process's, DMA and fast) and windows. */
#include "libstp/engine/verbs/windows.h"
#include "extensions/named.h"
#include "extensions/watch.h"
#include "verbs.h"

static struct ib_mr *discard(struct stp_kmr *mr, int error)
{
	stp_watch_end(mr);
	stp_pages_put(mr->pages);
	kfree(mr);
	return ERR_PTR(error);
}

static struct ib_mr *conclude(struct ib_pd *pd, struct stp_kmr *mr, int error)
{
	if (error)
		return discard(mr, error);
	atomic_inc(&stp_from_ib(pd, pd)->account->num_mrs);
	mr->ib.lkey = mr->key;
	mr->ib.rkey = mr->key;
	return &mr->ib;
}

static struct ib_mr *register_region(struct ib_pd *pd, const struct stp_region *region)
{
	struct stp_kmr *mr = kzalloc(sizeof(*mr), GFP_KERNEL_ACCOUNT);

	if (!mr) {
		stp_pages_put(region->pages);
		return ERR_PTR(-ENOMEM);
	}
	mr->pages = region->pages;
	return conclude(
		pd, mr,
		STP_COMMAND(to_stp_dev(pd->device),
			    stp_region_register(stp_from_ib(pd, pd)->inner, region, &mr->key)));
}

/* With remote rights, a peer could name any address in the kernel. */
static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
	if (access & STP_ACCESS_REMOTE)
		return ERR_PTR(-EOPNOTSUPP);
	return register_region(pd, &(struct stp_region){
					   .length = U64_MAX,
					   .access = access & STP_ACCESS_LOCAL_WRITE,
				   });
}

static int pin(struct ib_device *ib, struct ib_udata *udata, struct stp_region *region)
{
	struct stp_register_command command;
	int error = stp_command_read(&command, sizeof(command), udata);

	if (error)
		return error;
	if (region->access & STP_ACCESS_ON_DEMAND)
		return -EOPNOTSUPP;
	region->access &= ~IB_ACCESS_OPTIONAL;
	region->iova = command.iova;
	region->pages = stp_pages_pin(ib, region->address, region->length, region->access);
	return PTR_ERR_OR_ZERO(region->pages);
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				 STP_DMA_HANDLE_PARAMETER struct ib_udata *udata)
{
	struct stp_region region = { .address = start, .length = length, .access = access };
	int error = udata ? pin(pd->device, udata, &region) : -EOPNOTSUPP;

	return error ? ERR_PTR(error) : register_region(pd, &region);
}

/* The provider states the whole region anew, so that its pages are pinned for the new rights. */
static struct ib_mr *rereg_user_mr(struct ib_mr *ib, int flags, u64 start, u64 length, u64 iova,
				   int access, struct ib_pd *pd, struct ib_udata *udata)
{
	struct stp_region region = { .address = start, .length = length, .access = access };
	struct stp_kmr *mr = stp_from_ib(mr, ib);
	struct stp_pages *unused;
	bool is_whole = flags & IB_MR_REREG_TRANS && flags & IB_MR_REREG_ACCESS;
	int error = is_whole ? pin(ib->device, udata, &region) : -EOPNOTSUPP;

	if (error)
		return ERR_PTR(error);
	unused = region.pages;
	error = STP_COMMAND(to_stp_dev(ib->device),
			    stp_region_reregister(stp_from_ib(pd, pd)->inner, &region, mr->key));
	if (!error) {
		stp_watch_end(mr);
		swap(unused, mr->pages);
	}
	stp_pages_put(unused);
	return ERR_PTR(error);
}

static struct ib_mr *alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_pages)
{
	struct stp_kmr *mr;

	if (type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(-EOPNOTSUPP);
	if (max_pages > pd->device->attrs.max_fast_reg_page_list_len)
		return ERR_PTR(-EINVAL);
	mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->pages = stp_pages_alloc(max_pages);
	if (!mr->pages)
		return discard(mr, -ENOMEM);
	return conclude(pd, mr,
			STP_COMMAND(to_stp_dev(pd->device),
				    stp_fast_region_create(stp_from_ib(pd, pd)->inner, mr->pages,
							   &mr->key)));
}

/* The device has no DMA of its own, so its DMA addresses are the kernel's virtual ones. */
static int add_page(struct ib_mr *ib, u64 address)
{
	struct stp_pages *pages = stp_from_ib(mr, ib)->pages;

	if (pages->count == pages->capacity)
		return -ENOMEM;
	pages->start[pages->count++] = (void *)(uintptr_t)address;
	return 0;
}

static int map_mr_sg(struct ib_mr *ib, struct scatterlist *list, int count, unsigned int *offset)
{
	struct stp_kmr *mr = stp_from_ib(mr, ib);
	int mapped;

	if (ib->type != IB_MR_TYPE_MEM_REG || !(ib->page_size & ib->device->attrs.page_size_cap))
		return -EINVAL;
	mr->pages->shift = ilog2(ib->page_size);
	mr->pages->count = 0;
	mapped = ib_sg_to_pages(ib, list, count, offset, add_page);
	mr->first_byte = ib->iova & (ib->page_size - 1);
	return mapped;
}

static int dereg_mr(struct ib_mr *ib, struct ib_udata *udata)
{
	struct stp_dev *dev = to_stp_dev(ib->device);
	struct stp_kmr *mr = stp_from_ib(mr, ib);
	bool is_fast = mr->pages && !mr->pages->is_pinned;
	int error = STP_COMMAND(dev, is_fast ? stp_window_destroy(dev->engine, mr->key)
					     : stp_region_deregister(dev->engine, mr->key));

	if (error == -EBUSY && stp_kregion_abandon(dev, stp_from_ib(pd, ib->pd)->inner, mr->key))
		error = STP_COMMAND(dev, stp_region_deregister(dev->engine, mr->key));
	if (error)
		return error;
	atomic_dec(&stp_from_ib(pd, ib->pd)->account->num_mrs);
	discard(mr, 0);
	return 0;
}

static int alloc_mw(struct ib_mw *mw, struct ib_udata *udata)
{
	return STP_COMMAND(to_stp_dev(mw->device), stp_window_create(stp_from_ib(pd, mw->pd)->inner,
								     (int)mw->type, &mw->rkey));
}

static int dealloc_mw(struct ib_mw *mw)
{
	struct stp_dev *dev = to_stp_dev(mw->device);

	return STP_COMMAND(dev, stp_window_destroy(dev->engine, mw->rkey));
}

const struct ib_device_ops stp_memory_ops = {
	.get_dma_mr = get_dma_mr,
	.reg_user_mr = reg_user_mr,
	.rereg_user_mr = rereg_user_mr,
	.alloc_mr = alloc_mr,
	.map_mr_sg = map_mr_sg,
	.dereg_mr = dereg_mr,
	.alloc_mw = alloc_mw,
	.dealloc_mw = dealloc_mw,
	.size_ib_mw = sizeof(struct ib_mw),
};

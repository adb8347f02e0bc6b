// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Pinning the window of each long transfer, a block at a time, from a worker. The pins are
 * short-term ones, as for direct I/O, so a mapped file may be the buffer. A page fault may take any
 * time, so nothing waits for a job: a pager outlives its QP, and even its device.
 */
#include <linux/kthread.h>
#include <linux/sched/mm.h>

#include "direct.h"
#include "libstp/engine/extensions/long/long.h"

struct pager {
	struct stp_pager base;
	struct stp_dev *dev;
	struct stp_workers *workers;
	struct stp_charge charge;
	struct work_struct job, freeing;
	bool writes;
	bool has_blocks; /* or a job; the runner's */
	bool is_closed;

	/* The job. With no length, it is to give everything back. */
	u32 slot;
	u32 length;
	u64 address;
};

static unsigned long pages_in(u64 address, u64 length)
{
	return DIV_ROUND_UP(offset_in_page(address) + length, PAGE_SIZE);
}

/* A block's list holds page pointers while it is being pinned or unpinned, else addresses. */
static struct page **page_list(struct stp_pages *block)
{
	return (struct page **)block->start;
}

static void unpin(struct pager *pager, u32 slot)
{
	struct stp_pages *block = pager->base.pages[slot];

	if (!block)
		return;
	for (size_t i = 0; i < block->count; i++)
		page_list(block)[i] = virt_to_page(block->start[i]);
	unpin_user_pages_dirty_lock(page_list(block), block->count, pager->writes);
	stp_pages_put(block);
	pager->base.pages[slot] = NULL;
}

static void fill(const struct pager *pager, struct stp_pages *block)
{
	while (block->count < block->capacity && !READ_ONCE(pager->is_closed)) {
		int pinned = pin_user_pages_fast(block->base + block->count * PAGE_SIZE,
						 min_t(size_t, block->capacity - block->count, 512),
						 pager->writes ? FOLL_WRITE : 0,
						 page_list(block) + block->count);

		if (pinned <= 0)
			return;
		for (; pinned--; block->count++)
			block->start[block->count] = page_address(page_list(block)[block->count]);
		cond_resched();
	}
}

static int pin(struct pager *pager)
{
	struct stp_pages *block = stp_pages_alloc(pages_in(pager->address, pager->length));

	if (!block)
		return -ENOMEM;
	block->base = pager->address & PAGE_MASK;
	block->is_pinned = true;
	pager->base.pages[pager->slot] = block;
	if (!mmget_not_zero(pager->charge.mm))
		return -EFAULT;
	kthread_use_mm(pager->charge.mm);
	fill(pager, block);
	kthread_unuse_mm(pager->charge.mm);
	mmput(pager->charge.mm);
	return block->count == block->capacity ? 0 : -EFAULT;
}

static void give_all_back(struct pager *pager)
{
	for (u32 slot = 0; slot < STP_PAGER_SLOTS; slot++)
		unpin(pager, slot);
}

static void do_job(struct work_struct *work)
{
	struct pager *pager = container_of(work, struct pager, job);
	struct stp_dev *dev = pager->dev;
	int error = 0;

	if (pager->length) {
		unpin(pager, pager->slot);
		error = pin(pager);
	} else {
		give_all_back(pager);
	}
	/* A device that is going has closed all its pagers. */
	if (!ib_device_try_get(&dev->ib))
		return;
	stp_dev_enter(dev);
	pager->has_blocks = pager->length;
	if (!pager->is_closed)
		stp_pager_resume(&pager->base, error);
	stp_dev_leave(dev);
	ib_device_put(&dev->ib);
}

static void free_pager(struct work_struct *work)
{
	struct pager *pager = container_of(work, struct pager, freeing);

	cancel_work_sync(&pager->job);
	give_all_back(pager);
	stp_charge_end(&pager->charge);
	stp_workers_put(pager->workers);
	put_device(&pager->dev->ib.dev);
	kfree(pager);
}

static int ready(struct stp_pager *base, u32 slot, u64 address, u32 length)
{
	struct pager *pager = container_of(base, struct pager, base);

	/* A peer that claims a block's bytes could still ask for their repair. */
	for (u32 i = 0; i < STP_PAGER_SLOTS; i++)
		if (base->pages[i] && (i == slot || !length))
			stp_peers_revoke_pages(pager->dev->peers, base->pages[i]);
	pager->slot = slot;
	pager->address = address;
	pager->length = length;
	pager->has_blocks = true;
	queue_work(pager->workers->queue, &pager->job);
	return -EINPROGRESS;
}

static int release(struct stp_pager *base)
{
	return ready(base, 0, 0, 0);
}

/* The process may post again as soon as it has its completion. */
static void close_pager(struct stp_pager *base)
{
	struct pager *pager = container_of(base, struct pager, base);

	if (!pager->has_blocks)
		stp_charge_set(&pager->charge, 0);
	WRITE_ONCE(pager->is_closed, true);
	queue_work(pager->workers->queue, &pager->freeing);
}

static const struct stp_pager_ops pager_ops = { ready, release, close_pager };

/* It leaves most of the allowance for the process's other transfers and regions. */
static u32 default_window(void)
{
	u32 window = STP_DEFAULT_LONG_WINDOW;
	u64 left = stp_lockable_bytes();

	while (window > STP_MIN_LONG_WINDOW && window > left / 4)
		window /= 2;
	return window;
}

static struct pager *create(const struct stp_direct_call *call,
			    const struct stp_direct_post_long *request)
{
	u64 bytes =
		stp_min(pages_in(request->address, request->length) << PAGE_SHIFT, request->window);
	struct pager *pager = kzalloc(sizeof(*pager), GFP_KERNEL_ACCOUNT);

	/* Two blocks must never share a page, or a window would pin more than it was charged. */
	BUILD_BUG_ON(STP_MIN_LONG_WINDOW / STP_PAGER_SLOTS < PAGE_SIZE);
	if (!pager)
		return NULL;
	if (!stp_charge_set(&pager->charge, bytes))
		pager->workers = stp_workers_get(&call->context->workers);
	if (!pager->workers) {
		stp_charge_end(&pager->charge);
		kfree(pager);
		return NULL;
	}
	get_device(&call->dev->ib.dev);
	pager->base.ops = &pager_ops;
	pager->base.pins = true;
	pager->dev = call->dev;
	pager->writes = request->is_receive;
	INIT_WORK(&pager->job, do_job);
	INIT_WORK(&pager->freeing, free_pager);
	return pager;
}

/* A refusal closes the pager, so each try needs its own. */
static int post(const struct stp_direct_call *call, const struct stp_direct_post_long *request,
		struct stp_supply *supply)
{
	struct pager *pager = create(call, request);
	int error;

	if (!pager) {
		supply->was_short = false;
		return -ENOMEM;
	}
	error = stp_command_begin(call->dev, supply);
	if (error) {
		close_pager(&pager->base);
		return error;
	}
	error = stp_long_post(call->qp->inner, request, &pager->base);
	stp_command_end(call->dev, supply);
	return error;
}

int stp_kernel_post_long(const struct stp_direct_call *call, struct stp_direct_post_long *request)
{
	struct stp_supply supply = {};
	int error;

	if (!request->window)
		request->window = default_window();
	if (!stp_long_is_valid(request))
		return -EINVAL;
	do {
		error = post(call, request, &supply);
	} while (stp_supply_settle(&supply, error));
	return error;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "watch.h"

#include <linux/mmu_notifier.h>
#include <rdma/ib_umem.h>

#define PAGES_AT_ONCE 32

struct stp_watch {
	struct mmu_interval_notifier notifier;
	struct stp_pages *counter_page;
	atomic_t *counter;
	atomic_t is_stale;
	struct mutex lock; /* for the verdict */
	int verdict;
};

static bool invalidate(struct mmu_interval_notifier *notifier,
		       const struct mmu_notifier_range *range, unsigned long sequence)
{
	struct stp_watch *watch = container_of(notifier, struct stp_watch, notifier);

	mmu_interval_set_seq(notifier, sequence);
	if (range->event == MMU_NOTIFY_PROTECTION_VMA || range->event == MMU_NOTIFY_SOFT_DIRTY)
		return true;
	atomic_set(&watch->is_stale, true);
	/* Whoever sees the count must not be given the old verdict. */
	smp_mb__before_atomic();
	atomic_inc(watch->counter);
	return true;
}

static const struct mmu_interval_notifier_ops notifier_ops = { .invalidate = invalidate };

static struct stp_watch *create(const struct stp_kmr *mr, u64 counter)
{
	struct stp_watch *watch = kzalloc(sizeof(*watch), GFP_KERNEL_ACCOUNT);
	u32 size = sizeof(atomic_t);
	int error;

	if (!watch)
		return ERR_PTR(-ENOMEM);
	mutex_init(&watch->lock);
	atomic_set(&watch->is_stale, true);
	watch->counter_page = stp_pages_pin(mr->ib.device, counter, size, IB_ACCESS_LOCAL_WRITE);
	error = PTR_ERR_OR_ZERO(watch->counter_page);
	if (error)
		goto free_watch;
	watch->counter = stp_pages_find(watch->counter_page, counter, &size);
	error = mmu_interval_notifier_insert(&watch->notifier, current->mm, mr->pages->base,
					     mr->pages->count << PAGE_SHIFT, &notifier_ops);
	if (!error)
		return watch;
	stp_pages_put(watch->counter_page);
free_watch:
	kfree(watch);
	return ERR_PTR(error);
}

static void destroy(struct stp_watch *watch)
{
	mmu_interval_notifier_remove(&watch->notifier);
	stp_pages_put(watch->counter_page);
	kfree(watch);
}

static int compare(const struct stp_pages *pinned)
{
	struct page *mapped[PAGES_AT_ONCE];
	bool is_same = true;

	for (size_t done = 0; is_same && done < pinned->count;) {
		int count = get_user_pages_fast(pinned->base + (done << PAGE_SHIFT),
						min_t(size_t, pinned->count - done, PAGES_AT_ONCE),
						0, mapped);

		is_same = count > 0;
		for (int i = 0; i < count; i++, done++) {
			is_same &= page_address(mapped[i]) == pinned->start[done];
			put_page(mapped[i]);
		}
		cond_resched();
	}
	return is_same ? 0 : -EFAULT;
}

int stp_watch_check(struct stp_kmr *mr, u64 counter)
{
	struct stp_watch *watch = READ_ONCE(mr->watch);
	int verdict;

	if (counter % sizeof(atomic_t) || mr->pages->umem->owning_mm != current->mm)
		return -EINVAL;
	if (!watch) {
		watch = create(mr, counter);
		if (IS_ERR(watch))
			return PTR_ERR(watch);
		if (cmpxchg(&mr->watch, NULL, watch))
			destroy(watch);
		watch = READ_ONCE(mr->watch);
	}
	mutex_lock(&watch->lock);
	if (atomic_xchg(&watch->is_stale, false)) {
		/* We hear of a change before it is made. This waits until it has been. */
		mmu_interval_read_begin(&watch->notifier);
		watch->verdict = compare(mr->pages);
	}
	verdict = watch->verdict;
	mutex_unlock(&watch->lock);
	return verdict;
}

void stp_watch_end(struct stp_kmr *mr)
{
	if (mr->watch)
		destroy(mr->watch);
	mr->watch = NULL;
}

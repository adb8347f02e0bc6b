// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "memlock.h"

#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "libstp/engine/base/base.h"

static u64 most_pages(void)
{
	return (capable(CAP_IPC_LOCK) ? RLIM_INFINITY : rlimit(RLIMIT_MEMLOCK)) >> PAGE_SHIFT;
}

u64 stp_lockable_bytes(void)
{
	return stp_excess(most_pages(), atomic64_read(&current->mm->pinned_vm)) << PAGE_SHIFT;
}

int stp_charge_set(struct stp_charge *charge, size_t bytes)
{
	long growth = DIV_ROUND_UP(bytes, PAGE_SIZE) - charge->pages;
	u64 total;

	if (!charge->mm) {
		charge->mm = current->mm;
		mmgrab(charge->mm);
	}
	total = atomic64_add_return(growth, &charge->mm->pinned_vm);
	if (growth > 0 && total > most_pages()) {
		atomic64_sub(growth, &charge->mm->pinned_vm);
		return -ENOMEM;
	}
	charge->pages += growth;
	return 0;
}

void stp_charge_end(struct stp_charge *charge)
{
	if (!charge->mm)
		return;
	stp_charge_set(charge, 0);
	mmdrop(charge->mm);
	charge->mm = NULL;
}

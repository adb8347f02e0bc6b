/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Memory that the device holds for a process, counted against its RLIMIT_MEMLOCK. */
#ifndef STP_KERNEL_BASE_MEMLOCK_H
#define STP_KERNEL_BASE_MEMLOCK_H

#include <linux/mm_types.h>

/* It starts zeroed, and belongs to the process that first sets it. */
struct stp_charge {
	struct mm_struct *mm;
	unsigned long pages;
};

/* Only an increase can fail, and only the process itself may ask for one. */
int stp_charge_set(struct stp_charge *charge, size_t bytes);
void stp_charge_end(struct stp_charge *charge);

/* How many more bytes the calling process may lock. */
u64 stp_lockable_bytes(void);

#endif

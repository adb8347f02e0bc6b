/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A context's own workqueue, for jobs that its process can stall for any time: page faults, and
 * writing to its files. It outlives the context and the device for as long as any job needs it.
 */
#ifndef STP_KERNEL_BASE_WORKERS_H
#define STP_KERNEL_BASE_WORKERS_H

#include <linux/kref.h>
#include <linux/workqueue.h>

struct stp_workers {
	struct workqueue_struct *queue;
	struct kref users;
	struct work_struct ending;
};

int stp_workers_start(void);

/* Every device must be gone. Waits for the jobs that are left. */
void stp_workers_stop(void);

/* Gives another reference to `*place`, having filled that if it was NULL. NULL for want of memory.
 */
struct stp_workers *stp_workers_get(struct stp_workers **place);

/* Also from one of its own jobs. */
void stp_workers_put(struct stp_workers *workers);

#endif

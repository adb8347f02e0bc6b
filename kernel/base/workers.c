// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "workers.h"

#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>

#define JOBS_AT_ONCE 32

/* A workqueue cannot destroy itself. */
static struct workqueue_struct *undertaker;
static atomic_t population;

int stp_workers_start(void)
{
	undertaker = alloc_workqueue("stp-undertaker", WQ_UNBOUND, 0);
	return undertaker ? 0 : -ENOMEM;
}

void stp_workers_stop(void)
{
	wait_var_event(&population, !atomic_read(&population));
	destroy_workqueue(undertaker);
}

static void destroy(struct work_struct *work)
{
	struct stp_workers *workers = container_of(work, struct stp_workers, ending);

	destroy_workqueue(workers->queue);
	kfree(workers);
	if (atomic_dec_and_test(&population))
		wake_up_var(&population);
}

static struct stp_workers *create(void)
{
	struct stp_workers *workers = kzalloc(sizeof(*workers), GFP_KERNEL_ACCOUNT);

	if (!workers)
		return NULL;
	workers->queue = alloc_workqueue("stp-context", WQ_UNBOUND, JOBS_AT_ONCE);
	if (!workers->queue) {
		kfree(workers);
		return NULL;
	}
	kref_init(&workers->users);
	INIT_WORK(&workers->ending, destroy);
	atomic_inc(&population);
	return workers;
}

struct stp_workers *stp_workers_get(struct stp_workers **place)
{
	struct stp_workers *workers = READ_ONCE(*place) ? NULL : create();

	if (workers && cmpxchg(place, NULL, workers))
		stp_workers_put(workers);
	workers = READ_ONCE(*place);
	if (workers)
		kref_get(&workers->users);
	return workers;
}

static void retire(struct kref *users)
{
	queue_work(undertaker, &container_of(users, struct stp_workers, users)->ending);
}

void stp_workers_put(struct stp_workers *workers)
{
	if (workers)
		kref_put(&workers->users, retire);
}

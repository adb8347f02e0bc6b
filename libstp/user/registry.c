// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What must happen to every open context when the process forks, exits or moves a descriptor. */
#include <unistd.h>

#include "libstp/user/base/context.h"
#include "linger.h"
#include "libstp/os/clock.h"
#include "libstp/os/fault_mask.h"
#include "libstp/user/memory/regions.h"
#include "libstp/os/private_fds.h"

#define EXIT_TIMEOUT (100 * STP_MSEC)
#define MOVE_TIMEOUT STP_SEC

static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;
static struct stp_list contexts = { &contexts, &contexts };

static void before_fork(void)
{
	struct stp_context *context;

	pthread_mutex_lock(&registry_lock);
	stp_list_for_each(context, &contexts, node)
		stp_progress_lock(context);
}

static void after_fork_in_parent(void)
{
	struct stp_context *context;

	stp_list_for_each(context, &contexts, node)
		pthread_mutex_unlock(&context->lock);
	pthread_mutex_unlock(&registry_lock);
}

/* The child must not touch the heap. Its descriptors are closed by private_fds.c. */
static void disown(struct stp_context *context)
{
	context->device.is_inherited = true;
	stp_regions_refund_all(context);
	pthread_mutex_unlock(&context->lock);
}

static void after_fork_in_child(void)
{
	struct stp_context *context;

	stp_forget_own_thread();
	stp_list_for_each(context, &contexts, node)
		disown(context);
	stp_list_init(&contexts);
	pthread_mutex_unlock(&registry_lock);
}

/* A signal handler may call exit() or close() on a thread that holds the lock. */
static bool lock_within(pthread_mutex_t *lock, u64 timeout)
{
	struct timespec until = stp_timespec(stp_clock(CLOCK_REALTIME) + timeout);

	return !pthread_mutex_timedlock(lock, &until);
}

static void outwait_users_of(struct stp_context *context)
{
	bool is_locked;

	stp_progress_interrupt(context);
	__atomic_fetch_add(&context->progress.lock_waiters, 1, __ATOMIC_RELAXED);
	is_locked = lock_within(&context->lock, MOVE_TIMEOUT);
	__atomic_fetch_sub(&context->progress.lock_waiters, 1, __ATOMIC_RELAXED);
	if (!is_locked)
		return;
	if (stp_bias_exclude_until(&context->device.runner, stp_now() + MOVE_TIMEOUT)) {
		stp_pipeline_drain(context->sender.pipeline);
		stp_progress_dismiss_waiter(context);
	}
	pthread_mutex_unlock(&context->lock);
}

static void outwait_users(void)
{
	struct stp_context *context;

	if (!lock_within(&registry_lock, MOVE_TIMEOUT))
		return;
	stp_list_for_each(context, &contexts, node)
		outwait_users_of(context);
	pthread_mutex_unlock(&registry_lock);
}

static void watch_process(void)
{
	stp_private_fds_on_move(outwait_users);
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void stp_registry_add(struct stp_context *context)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, watch_process);
	pthread_mutex_lock(&registry_lock);
	stp_list_append(&contexts, &context->node);
	pthread_mutex_unlock(&registry_lock);
}

void stp_registry_remove(struct stp_context *context)
{
	pthread_mutex_lock(&registry_lock);
	stp_list_remove(&context->node);
	pthread_mutex_unlock(&registry_lock);
}

/* The wait of an ACK starts with the first try at sending it, and must then be over. */
static void flush(struct stp_context *context)
{
	stp_faults_unblock();
	stp_engine_transmit(&context->engine);
	stp_engine_set_time(&context->engine, stp_now() + STP_LONGEST_ACK_DELAY);
	stp_engine_run_timers(&context->engine);
	stp_engine_transmit(&context->engine);
	stp_linger(context);
	stp_inspection_flush(&context->engine);
	stp_pipeline_drain(context->sender.pipeline);
}

/* A program may exit the moment that it has its completion, with the ACK still owed. */
__attribute__((destructor)) static void send_owed_packets(void)
{
	struct stp_context *context;

	if (!lock_within(&registry_lock, EXIT_TIMEOUT))
		return;
	stp_list_for_each(context, &contexts, node) {
		if (!lock_within(&context->lock, EXIT_TIMEOUT))
			continue;
		if (stp_bias_exclude_until(&context->device.runner, stp_now() + EXIT_TIMEOUT))
			flush(context);
		pthread_mutex_unlock(&context->lock);
	}
	pthread_mutex_unlock(&registry_lock);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * One lock covers the list of contexts and, together with a context's own, changes to its extents.
 * So an unmapping that touches no region takes only this one, under which nobody waits for
 * anything. It is no mutex, because libc unmaps a thread's stack after a sanitizer has forgotten
 * the thread.
 */
#include "watch.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

#include "libstp/os/clock.h"
#include "libstp/os/log.h"
#include "libstp/os/unmap_hook.h"

/* Then the locks that have been taken are released, in case their order is what is in the way. */
#define LONGEST_WAIT STP_SEC

/* The thread that has the bias cannot be asked whether it sleeps. */
#define BIAS_TIMEOUT (100 * STP_MSEC)

#define SPINS 200

static struct stp_list contexts = { &contexts, &contexts };
static bool is_locked;
static pid_t own_process;
static u64 unread_epoch, *epoch = &unread_epoch;

/* Keeps a signal handler that unmaps from waiting for its own thread. */
static __thread volatile bool is_inside __attribute__((tls_model("initial-exec")));

static void back_off(u32 tries)
{
	int saved_errno = errno;

	if (tries < SPINS)
		stp_relax();
	else
		syscall(SYS_nanosleep, &(struct timespec){ .tv_nsec = 20 * STP_USEC }, NULL);
	errno = saved_errno;
}

static inline bool try_lock(void)
{
	is_inside = true;
	return !__atomic_exchange_n(&is_locked, true, __ATOMIC_ACQUIRE);
}

static void lock(void)
{
	for (u32 tries = 0; !try_lock(); tries++)
		back_off(tries);
}

static inline void unlock(void)
{
	stp_store_release(&is_locked, false);
	is_inside = false;
}

/* In a child whose fork handler has not run, the locks may be held by threads that it lacks. */
static bool is_new_child(void)
{
	return getpid() != own_process;
}

static bool overlaps(const struct stp_context *context, struct stp_address_range range)
{
	return stp_intervals_find(context->watch.extents.all, range.start, range.end);
}

static bool is_watched(struct stp_address_range range, struct stp_address_range *gap)
{
	const struct stp_context *context;
	bool found = false;

	*gap = (struct stp_address_range){};
	if (unlikely(is_inside))
		return false;
	if (unlikely(!try_lock())) {
		if (is_new_child()) {
			is_inside = false;
			return false;
		}
		lock();
	}
	gap->end = UINT64_MAX;
	stp_list_for_each(context, &contexts, watch.node)
		found = found || stp_intervals_probe(context->watch.extents.all, range.start,
						     range.end, &gap->start, &gap->end);
	unlock();
	return found;
}

/* The first context after `previous` that the unmapping touches. It stays open until left. */
static struct stp_context *visit_next(const struct stp_unmapping *unmapping,
				      const struct stp_context *previous)
{
	struct stp_context *found = NULL;

	lock();
	for (struct stp_list *node = previous ? previous->watch.node.next : contexts.next;
	     node != &contexts && !found; node = node->next) {
		struct stp_context *context =
			stp_container_of(node, struct stp_context, watch.node);

		if (overlaps(context, unmapping->ranges[0]) ||
		    overlaps(context, unmapping->ranges[1]))
			found = context;
	}
	if (found)
		__atomic_fetch_add(&found->watch.visitors, 1, __ATOMIC_RELAXED);
	unlock();
	return found;
}

static void leave(struct stp_context *context)
{
	__atomic_fetch_sub(&context->watch.visitors, 1, __ATOMIC_RELEASE);
}

static pid_t holder_of(const pthread_mutex_t *mutex)
{
	return stp_read_once(&mutex->__data.__owner);
}

static bool lock_mutex(pthread_mutex_t *mutex, u64 timeout)
{
	for (u64 waited = 0, slept = 0; waited < LONGEST_WAIT && slept < timeout;
	     waited += STP_MSEC) {
		u64 limit = stp_clock(CLOCK_REALTIME) + STP_MSEC;
		struct timespec until = { (time_t)(limit / STP_SEC), (long)(limit % STP_SEC) };

		if (!pthread_mutex_timedlock(mutex, &until))
			return true;
		slept = stp_thread_is_running(holder_of(mutex)) ? 0 : slept + STP_MSEC;
	}
	return false;
}

/* Gives -EDEADLK if this very thread is in the engine, as when that frees memory; or -ETIMEDOUT. */
static int lock_context(struct stp_context *context, u64 timeout)
{
	struct stp_bias *bias = &context->device.runner;
	bool has_mutex, is_ours;

	if (holder_of(&context->lock) == gettid())
		return -EDEADLK;
	__atomic_fetch_add(&context->progress.lock_waiters, 1, __ATOMIC_RELAXED);
	has_mutex = lock_mutex(&context->lock, timeout ? timeout : STP_NEVER);
	__atomic_fetch_sub(&context->progress.lock_waiters, 1, __ATOMIC_RELAXED);
	if (!has_mutex)
		return -ETIMEDOUT;
	is_ours = stp_bias_is_ours(bias);
	if (stp_bias_exclude_until(bias, is_ours ? 0 : stp_now() + BIAS_TIMEOUT))
		return 0;
	pthread_mutex_unlock(&context->lock);
	return is_ours ? -EDEADLK : -ETIMEDOUT;
}

static void resume_contexts(struct stp_unmapping *unmapping)
{
	while (unmapping->stopped) {
		struct stp_context *context = unmapping->stopped;

		unmapping->stopped = context->watch.next_stopped;
		pthread_mutex_unlock(&context->lock);
		leave(context);
	}
}

/* What reaches the memory without the context's lock: the sending thread, and other processes. */
static void stop_others(struct stp_context *context, const struct stp_unmapping *unmapping)
{
	struct stp_shm_peer *peer;

	stp_pipeline_drain(context->sender.pipeline);
	for (size_t i = 0; i < STP_ARRAY_SIZE(unmapping->ranges); i++)
		stp_peers_revoke_range(&context->peers, unmapping->ranges[i].start,
				       unmapping->ranges[i].end);
	stp_shm_peers_revoke_write_grants(&context->shm);
	stp_list_for_each(peer, &context->shm.list, node)
		for (size_t i = 0; peer->tx_ring && i < STP_ARRAY_SIZE(unmapping->ranges); i++)
			stp_tx_ring_revoke_range(peer->tx_ring, unmapping->ranges[i].start,
						 unmapping->ranges[i].end);
}

/* All or none. */
static int stop_contexts(struct stp_unmapping *unmapping)
{
	struct stp_context *context;

	while ((context = visit_next(unmapping, unmapping->stopped))) {
		int error = lock_context(context, unmapping->timeout);

		if (error) {
			leave(context);
			resume_contexts(unmapping);
			return error;
		}
		context->watch.next_stopped = unmapping->stopped;
		unmapping->stopped = context;
		stop_others(context, unmapping);
	}
	return 0;
}

static bool begin(struct stp_unmapping *unmapping)
{
	int saved_errno = errno, error = 0;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &unmapping->cancel_state);
	unmapping->stopped = NULL;
	if (!is_new_child()) {
		do
			error = stop_contexts(unmapping);
		while (error == -ETIMEDOUT && !unmapping->timeout);
	}
	if (error)
		pthread_setcancelstate(unmapping->cancel_state, NULL);
	errno = saved_errno;
	return !error;
}

static void end(struct stp_unmapping *unmapping)
{
	int saved_errno = errno;

	for (struct stp_context *context = unmapping->stopped; context;
	     context = context->watch.next_stopped) {
		lock();
		for (size_t i = 0; i < STP_ARRAY_SIZE(unmapping->ranges); i++)
			stp_extents_cut(&context->watch.extents, unmapping->ranges[i].start,
					unmapping->ranges[i].end);
		unlock();
		stp_write_once(&context->device.unmappings, context->device.unmappings + 1);
	}
	resume_contexts(unmapping);
	pthread_setcancelstate(unmapping->cancel_state, NULL);
	errno = saved_errno;
}

static void start_afresh(void)
{
	stp_list_init(&contexts);
	is_locked = false;
	own_process = getpid();
}

static void install(void)
{
	static const struct stp_unmap_watcher watcher = { is_watched, begin, end };
	__typeof__(&stp_preload_watch_unmapping) watch =
		dlsym(RTLD_DEFAULT, "stp_preload_watch_unmapping");
	int error;

	start_afresh();
	pthread_atfork(NULL, NULL, start_afresh);
	error = watch ? watch(&watcher, &epoch) : -ENOENT;
	if (error)
		stp_warn(
			"cannot patch libc's munmap (%s), so a key will reach whatever replaces its memory",
			strerror(-error));
}

void stp_watch_start(struct stp_context *context)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, install);
	lock();
	stp_list_append(&contexts, &context->watch.node);
	unlock();
}

void stp_watch_stop(struct stp_context *context)
{
	struct stp_watch *watch = &context->watch;

	for (u32 tries = 0; stp_list_linked(&watch->node); tries++) {
		lock();
		if (!stp_load_acquire(&watch->visitors))
			stp_list_remove(&watch->node);
		unlock();
		back_off(tries);
	}
	stp_extents_free(&watch->extents);
}

void stp_watch_replace(struct stp_context *context, void *old_pages, struct stp_key *region)
{
	lock();
	stp_extents_drop(&context->watch.extents, old_pages);
	if (region && !(region->region.access & STP_ACCESS_ON_DEMAND)) {
		stp_extents_add(&context->watch.extents, region);
		stp_store_release(epoch, *epoch + 1);
	}
	unlock();
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "pagers.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "direct.h"
#include "libstp/engine/extensions/long/long.h"
#include "libstp/os/private_fds.h"
#include "libstp/user/memory/populate.h"

/* A populating thread holds off mmap() and munmap(), so it does a little at a time. */
#define POPULATE_STEP (1U << 20)

struct pager {
	struct stp_pager base;
	struct stp_context *context;
	struct stp_list node;
	u64 address;
	u32 length;
	bool writes;
	bool is_running; /* so the thread frees it */
	bool is_closed;
};

static int ready(struct stp_pager *base, u32 slot, u64 address, u32 length)
{
	struct pager *pager = stp_container_of(base, struct pager, base);
	struct stp_pagers *pagers = &pager->context->pagers;

	(void)slot;
	if (stp_memory_is_present(pagers->page_map, address, length, pager->writes))
		return 0;
	pager->address = address;
	pager->length = length;
	stp_list_append(&pagers->jobs, &pager->node);
	pthread_cond_signal(&pagers->has_job);
	return -EINPROGRESS;
}

static int release(struct stp_pager *base)
{
	(void)base;
	return 0;
}

static void close_pager(struct stp_pager *base)
{
	struct pager *pager = stp_container_of(base, struct pager, base);

	stp_list_remove(&pager->node);
	if (pager->is_running)
		stp_write_once(&pager->is_closed, true);
	else
		free(pager);
}

static const struct stp_pager_ops pager_ops = { ready, release, close_pager };

static int populate(const struct pager *pager)
{
	int error = 0;

	for (u32 done = 0; done < pager->length && !error && !stp_read_once(&pager->is_closed);
	     done += POPULATE_STEP)
		error = stp_memory_populate(pager->address + done,
					    stp_min(pager->length - done, POPULATE_STEP),
					    pager->writes);
	return error;
}

/* Called without the lock. */
static void do_job(struct stp_context *context, struct pager *pager)
{
	int error = populate(pager);

	stp_progress_enter(context);
	pager->is_running = false;
	if (pager->is_closed)
		free(pager);
	else
		stp_pager_resume(&pager->base, error);
	stp_progress_leave(context);
}

static void *run(void *argument)
{
	struct stp_context *context = argument;
	struct stp_pagers *pagers = &context->pagers;

	prctl(PR_SET_NAME, "stp-pager");
	stp_progress_lock(context);
	while (!pagers->stopping) {
		struct pager *pager = stp_list_first(&pagers->jobs, struct pager, node);

		if (!pager) {
			pthread_cond_wait(&pagers->has_job, &context->lock);
			stp_bias_exclude(&context->device.runner);
			continue;
		}
		stp_list_remove(&pager->node);
		pager->is_running = true;
		pthread_mutex_unlock(&context->lock);
		do_job(context, pager);
		stp_progress_lock(context);
	}
	pthread_mutex_unlock(&context->lock);
	return NULL;
}

static void open_page_map(struct stp_pagers *pagers)
{
	bool locked = stp_private_fds_lock();

	stp_private_fd(&pagers->page_map,
		       (int)syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/pagemap",
				    O_RDONLY | O_CLOEXEC));
	stp_private_fds_unlock(locked);
}

static int start_thread(struct stp_context *context)
{
	struct stp_pagers *pagers = &context->pagers;
	int error;

	stp_list_init(&pagers->jobs);
	pthread_cond_init(&pagers->has_job, NULL);
	error = stp_thread_spawn(&pagers->thread, run, context);
	pagers->has_thread = !error;
	if (!error)
		open_page_map(pagers);
	return error;
}

void stp_pagers_stop(struct stp_context *context)
{
	struct stp_pagers *pagers = &context->pagers;

	if (!pagers->has_thread)
		return;
	stp_progress_lock(context);
	pagers->stopping = true;
	pthread_cond_signal(&pagers->has_job);
	pthread_mutex_unlock(&context->lock);
	stp_thread_join(pagers->thread);
	pthread_cond_destroy(&pagers->has_job);
	stp_private_fd_close(&pagers->page_map);
}

static int post(struct stp_context *context, struct stp_qp *qp,
		const struct stp_direct_post_long *request)
{
	int error = context->pagers.has_thread ? 0 : start_thread(context);
	struct pager *pager;

	if (error)
		return error;
	pager = calloc(1, sizeof(*pager));
	if (!pager)
		return -ENOMEM;
	pager->base.ops = &pager_ops;
	pager->context = context;
	pager->writes = request->is_receive;
	stp_list_init(&pager->node);
	return stp_long_post(qp, request, &pager->base);
}

int stp_user_post_long(struct stp_context *context, struct stp_object *object,
		       struct stp_direct_post_long *arguments)
{
	if (!arguments->window)
		arguments->window = STP_DEFAULT_LONG_WINDOW;
	STP_RETURN_LOCKED(context, post(context, object->qp, arguments));
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "syncer.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libstp/engine/extensions/regions/flush.h"
#include "libstp/os/private_fds.h"

struct request {
	struct stp_list node;
	struct stp_sync sync;
};

int stp_syncer_init(struct stp_syncer *syncer, struct stp_context *context, struct stp_named *named,
		    int file)
{
	u64 length = named->entry->region.length;
	u8 *bytes = mmap(NULL, length, PROT_NONE, MAP_SHARED, file, 0);
	int error;

	if (bytes == MAP_FAILED)
		return -errno;
	/* In a child it would keep the file's lock. */
	madvise(bytes, length, MADV_DONTFORK);
	*syncer = (struct stp_syncer){
		.context = context,
		.named = named,
		.bytes = bytes,
		.length = length,
		.has_work = PTHREAD_COND_INITIALIZER,
	};
	stp_list_init(&syncer->waiting);
	error = stp_private_fd_copy(&syncer->file, file);
	if (error)
		munmap(bytes, length);
	return error;
}

/* A sync succeeds although the bytes were cut off, or the file goes when it is closed. */
static bool is_intact(const struct stp_syncer *syncer)
{
	struct stat status;

	return !fstat(syncer->file, &status) && status.st_nlink &&
	       (u64)status.st_size >= syncer->length;
}

static bool sync_range(const struct stp_syncer *syncer, u64 start, u64 end)
{
	start -= start % getpagesize();
	return !msync(syncer->bytes + start, end - start, MS_SYNC);
}

/* Drops the lock meanwhile. */
static void serve_waiting(struct stp_syncer *syncer)
{
	struct stp_context *context = syncer->context;
	u64 start = syncer->length, end = 0;
	struct request *request, *next;
	struct stp_list batch;
	bool succeeded;

	stp_list_move_all(&batch, &syncer->waiting);
	stp_list_for_each(request, &batch, node) {
		start = stp_min(start, request->sync.offset);
		end = stp_max(end, request->sync.offset + request->sync.length);
	}
	pthread_mutex_unlock(&context->lock);
	succeeded = sync_range(syncer, start, end) && is_intact(syncer);

	stp_progress_enter(context);
	stp_list_for_each_safe(request, next, &batch, node) {
		stp_flush_finish(&context->engine, syncer->named, &request->sync, succeeded);
		free(request);
	}
	stp_progress_leave(context);
	stp_progress_lock(context);
}

static void *run(void *argument)
{
	struct stp_syncer *syncer = argument;

	prctl(PR_SET_NAME, "stp-sync");
	stp_progress_lock(syncer->context);
	while (!syncer->is_stopping || !stp_list_empty(&syncer->waiting)) {
		if (stp_list_empty(&syncer->waiting)) {
			pthread_cond_wait(&syncer->has_work, &syncer->context->lock);
			stp_bias_exclude(&syncer->context->device.runner);
		} else {
			serve_waiting(syncer);
		}
	}
	pthread_mutex_unlock(&syncer->context->lock);
	return NULL;
}

bool stp_syncer_submit(struct stp_syncer *syncer, const struct stp_sync *sync)
{
	struct request *request;

	if (!syncer->is_running)
		syncer->is_running = !stp_thread_spawn(&syncer->thread, run, syncer);
	request = syncer->is_running ? malloc(sizeof(*request)) : NULL;
	if (!request)
		return false;
	request->sync = *sync;
	stp_list_append(&syncer->waiting, &request->node);
	pthread_cond_signal(&syncer->has_work);
	return true;
}

int stp_syncer_stop(struct stp_syncer *syncer)
{
	bool is_synced;

	stp_progress_lock(syncer->context);
	syncer->is_stopping = true;
	pthread_cond_signal(&syncer->has_work);
	pthread_mutex_unlock(&syncer->context->lock);
	if (syncer->is_running)
		stp_thread_join(syncer->thread);
	pthread_cond_destroy(&syncer->has_work);
	is_synced = sync_range(syncer, 0, syncer->length);
	munmap(syncer->bytes, syncer->length);
	stp_private_fd_close(&syncer->file);
	return is_synced && !syncer->named->has_failed ? 0 : -EIO;
}

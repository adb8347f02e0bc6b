// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "libstp/user/base/context.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "groups.h"
#include "linger.h"
#include "libstp/control/resources.h"
#include "libstp/os/clock.h"
#include "libstp/os/file_limit.h"
#include "libstp/os/guard.h"
#include "libstp/os/log.h"
#include "libstp/os/private_fds.h"
#include "libstp/os/random.h"
#include "libstp/os/shm.h"
#include "libstp/user/extensions/debug.h"
#include "libstp/user/extensions/pagers.h"
#include "libstp/user/memory/watch.h"

/* Longer than any inline send, which has no key for a peer to use. */
#define LEAST_THRESHOLD (2 * STP_MAX_INLINE)

void stp_context_disconnect(struct stp_context *context)
{
	stp_daemon_leave(context);
	stp_groups_free(context);
}

static void release(struct stp_context *context)
{
	stp_pipeline_bind(&context->sender.pipeline, -1);
	stp_debug_free(context);
	stp_context_disconnect(context);
	stp_private_fd_close(&context->doorbell);
	stp_events_close(context);
	if (context->page)
		munmap(context->page, sizeof(*context->page));
	if (context->listing.tables)
		munmap(context->listing.tables, sizeof(*context->listing.tables));
	if (context->counters)
		munmap(context->counters, sizeof(struct stp_guest_counters));
	if (context->port_page)
		munmap((void *)context->port_page, sizeof(*context->port_page));
	pthread_mutex_destroy(&context->lock);
	free(context);
}

static int create_page(struct stp_context *context)
{
	size_t size =
		stp_max(stp_file_size_within_limit(STP_RESOURCES_END), STP_LEAST_CONTEXT_PAGE);
	int fd = stp_shm_create("stp-context", size);
	struct stat namespace;

	if (fd == -EFBIG)
		stp_complain("cannot open the device: its shared memory exceeds ulimit -f");
	if (fd < 0)
		return fd;
	context->has_whole_page = size >= sizeof(*context->page);
	context->max_qp_entries = stp_qp_entries_within(size);
	context->page =
		stp_shm_map_partial(fd, size, sizeof(*context->page), PROT_READ | PROT_WRITE);
	if (!context->page)
		return stp_close_failed(fd);
	context->listing.tables = stp_resources_map(fd, PROT_READ | PROT_WRITE);
	context->page->has_qp_entry_index = context->has_whole_page;
	context->page->own_address = (uintptr_t)context->page;
	context->page->nonce =
		(u64)stp_host_random(&context->engine) << 32 | stp_host_random(&context->engine);
	context->page->wakeup = STP_WAKEUP_AWAKE;
	if (!stat("/proc/self/ns/pid", &namespace))
		context->page->pid_namespace = namespace.st_ino;
	return stp_private_fd(&context->daemon.page, fd);
}

static bool is_heard(const struct stp_qp *qp)
{
	(void)qp;
	return stp_log_explains();
}

static void tell(const struct stp_qp *qp, const char *sentence)
{
	(void)qp;
	stp_warn("%s", sentence);
}

static const struct stp_explainer explainer = { vsnprintf, is_heard, tell, false };

static int call_for_peers(struct stp_shm_peers *peers, struct stp_request *request,
			  const struct stp_fds *send, struct stp_reply *reply,
			  struct stp_fds *received)
{
	return stp_context_call(stp_context_of_engine(peers->engine), request, send, reply,
				received);
}

static void start_engine(struct stp_context *context, const struct stp_reply *reply, int socket)
{
	const struct stp_settings *settings = &context->settings;
	u32 threshold = settings->threshold ? stp_max(settings->threshold, LEAST_THRESHOLD) : 0;
	struct stp_engine_config config = {
		.counters = context->counters,
		.explainer = &explainer,
		.is_mapped = stp_extents_cover,
		.delays_acks = true,
		.strict = settings->strict,
	};
	struct stp_peers_config network = {
		.receive_budget = stp_receiver_reserve(socket, settings->receive_buffer),
		.threshold = threshold ? threshold : STP_DEFAULT_THRESHOLD,
		.scheduled = settings->scheduled && socket >= 0,
		.data_crc = settings->data_crc,
		.summaries = context->has_whole_page ? &context->page->peers : NULL,
	};

	stp_engine_init(&context->engine, &config, stp_now());
	stp_peers_init(&context->peers, &context->engine, &network);
	stp_receiver_init(&context->receiver, &context->peers, socket, settings->udp_port);
	context->receiver.scope = settings->netdevs.count ? &context->port : NULL;
	context->sender.peers = &context->peers;
	context->sender.port = settings->udp_port;
	context->shm = (struct stp_shm_peers){
		.engine = &context->engine,
		.own_page = context->page,
		.own_id = reply->context,
		.call = call_for_peers,
		.threshold = threshold,
	};
	stp_list_init(&context->shm.list);
	context->blocks[context->num_blocks++] = reply->block;
	context->next_qpn = stp_host_random(&context->engine);
	context->debug.slot = reply->slot;
}

/* Keys and cookies must not be guessable. */
static int check_randomness(void)
{
	u32 number;
	int error = stp_random_fill(&number, sizeof(number));

	if (error)
		stp_complain("cannot open the device: getrandom() is refused (%s), and there is no "
			     "/dev/urandom",
			     strerror(-error));
	return error;
}

static int join_daemon(struct stp_context *context)
{
	struct stp_reply reply;
	int error = check_randomness();

	/* Both ends of a connection must take one path, so this is settled before there is any. */
	if (stp_file_size_within_limit(sizeof(struct stp_shm_area)) < sizeof(struct stp_shm_area))
		context->settings.udp_only = true;
	if (!error)
		error = stp_private_fd(&context->doorbell, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	if (!error)
		error = create_page(context);
	if (!error)
		error = stp_daemon_join(context, &reply);
	if (error)
		return error;
	stp_port_page_read(context->port_page, &context->port);
	start_engine(context, &reply, context->receiver.fd);
	return 0;
}

static struct stp_context *allocate(void)
{
	/* On pages of its own, which no registered buffer can keep from the child of a fork. */
	size_t page = getpagesize(), size = (sizeof(struct stp_context) / page + 1) * page;
	struct stp_context *context = aligned_alloc(page, size);

	if (!context)
		return NULL;
	memset(context, 0, size);
	context->device.ops = &stp_user_ops;
	context->control = -1;
	context->notifications = -1;
	context->doorbell = -1;
	context->receiver.fd = -1;
	stp_daemon_init(&context->daemon);
	pthread_mutex_init(&context->lock, NULL);
	stp_list_init(&context->objects);
	stp_list_init(&context->groups);
	return context;
}

int stp_user_device_open(int command_fd, u32 number, struct stp_device **device)
{
	struct stp_context *context = allocate();
	int error;

	if (!context)
		return -ENOMEM;
	stp_guard_install();
	context->device.async_fd = stp_events_open(context);
	error = context->device.async_fd < 0 ? context->device.async_fd : 0;
	if (!error)
		error = stp_settings_read(&context->settings);
	if (!error && !stp_netdevs_narrow(&context->settings.netdevs, number))
		error = -ENODEV;
	if (!error)
		error = join_daemon(context);
	if (!error)
		error = stp_progress_start(context);
	if (error) {
		int async_fd = context->device.async_fd;

		release(context);
		if (async_fd >= 0)
			close(async_fd);
		return error;
	}
	stp_registry_add(context);
	stp_watch_start(context);
	stp_waiter_open(context, command_fd);
	stp_progress_enter(context);
	stp_debug_open_taps(context);
	stp_progress_leave(context);
	*device = &context->device;
	return 0;
}

void stp_context_close(struct stp_context *context)
{
	stp_waiter_close(context);
	stp_watch_stop(context);
	stp_registry_remove(context);
	stp_pagers_stop(context);
	stp_caller_stop(context);
	stp_progress_stop(context);
	stp_linger(context);
	stp_shm_peers_free(&context->shm);
	stp_peers_free(&context->peers);
	stp_engine_free(&context->engine);
	release(context);
}

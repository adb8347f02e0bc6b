// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "mirror.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "libstp/control/client.h"
#include "libstp/os/shm.h"
#include "utils/stpd/base/holds.h"
#include "utils/stpd/base/lifetime.h"

struct view {
	struct gid_table table;
	u64 counters[NUM_COUNTER_FILES];
};

static struct view views[STP_MAX_NETDEVS];
static struct stp_settings own_settings;
static struct tree copy;
static u32 num_holds;

static void daemon_hung_up(struct watch *watch);
static struct watch connection = { -1, daemon_hung_up };

int mirror_describe(const struct tree *tree)
{
	int fd = stp_shm_create("stp-views", tree->num_devices * sizeof(struct view));

	for (u32 i = 0; i < tree->num_devices && fd >= 0; i++) {
		const struct tree_device *device = &tree->devices[i];
		struct view view = { .table = *device->table };

		device->counters.read(device->counters.device, view.counters);
		if (pwrite(fd, &view, sizeof(view), (off_t)(i * sizeof(view))) < 0)
			return stp_close_failed(fd);
	}
	return fd;
}

/* Returns the number of devices. */
static int fetch_views(int socket)
{
	struct stp_request request = { .type = STP_REQUEST_VIEWS, .netdevs = own_settings.netdevs };
	struct stp_fds received;
	struct stp_reply reply;
	ssize_t size;
	int error = stp_control_call(socket, &request, NULL, &reply, &received);

	if (error)
		return error;
	size = received.count ? pread(received.fd[0], views, sizeof(views), 0) : 0;
	stp_fds_close(&received);
	return size > 0 ? (int)(size / sizeof(*views)) : -EPROTO;
}

/* The old connection goes last, so that the instance lasts. Returns as fetch_views(). */
static int connect_anew(int (*connect)(const struct stp_settings *settings))
{
	int socket = connect(&own_settings), count = socket < 0 ? socket : fetch_views(socket);

	if (count < 0) {
		close(socket);
		return count;
	}
	watch_stop(&connection);
	close(connection.fd);
	connection.fd = socket;
	return watch_start(&connection, EPOLLIN) ? -ENOMEM : count;
}

/* It starts no stpd, which might be meant to stop. A program that still wants one does. */
static bool catch_up(void)
{
	if (connect_anew(stp_control_connect) < 0) {
		loop_stop();
		return false;
	}
	tree_refresh(&copy);
	return true;
}

static void daemon_hung_up(struct watch *watch)
{
	(void)watch;
	catch_up();
}

/* This runs while the tree is being made too, so it leaves any hang-up to the loop. */
static void read_counters(void *view, u64 values[NUM_COUNTER_FILES])
{
	int socket = stp_control_connect(&own_settings);

	if (socket >= 0) {
		(void)fetch_views(socket);
		close(socket);
	}
	memcpy(values, ((struct view *)view)->counters, sizeof(views->counters));
}

int mirror_start(const struct stp_settings *settings)
{
	int count = -ECONNRESET;

	own_settings = *settings;
	for (int i = 0; i < STP_CONTROL_TRIES && stp_control_is_lost(count); i++)
		count = connect_anew(stp_control_start);
	for (int i = 0; i < count; i++)
		tree_add_device(&copy, &views[i].table,
				(struct counter_source){ read_counters, &views[i] });
	return count < 0 ? count : 0;
}

static void end_hold(void *nothing)
{
	(void)nothing;
	num_holds--;
	lifetime_remove_user();
}

int mirror_serve(struct client *client, struct exchange *exchange)
{
	struct stp_fds *received = &exchange->received;
	int error;

	(void)client;
	if (exchange->request.type != STP_REQUEST_INSTANCE)
		return -EOPNOTSUPP;
	error = catch_up() ? tree_publish(&copy) : -ECONNRESET;
	if (!error && received->count)
		error = hold_start(received->fd[0], end_hold, NULL);
	if (error)
		return error;
	if (received->count) {
		stp_fds_take(received, 0);
		num_holds++;
		lifetime_add_user();
	}
	exchange->reply.tree_is_shared = num_holds;
	memcpy(exchange->reply.tree, copy.path, sizeof(exchange->reply.tree));
	return 0;
}

void mirror_stop(void)
{
	tree_withdraw(&copy);
}

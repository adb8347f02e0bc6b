// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "connection.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "libstp/control/client.h"
#include "libstp/os/cancel.h"
#include "libstp/os/clock.h"
#include "libstp/os/log.h"

/* A program tries many paths in a row, and one message about a failure is enough. */
#define RETRY_DELAY (2 * STP_SEC)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

struct kept_socket {
	int fd;
	struct stp_file_id file;
};

static struct {
	/* A forked child shares it. That is safe, since nothing more is ever said on it. */
	struct kept_socket instance;
	struct kept_socket calls;
	struct kept_socket folder; /* of root's tree, for a guest */
	struct kept_socket mirror; /* where stpd is in another container */
	pid_t caller;
	struct stp_settings settings;
	char tree[TREE_PATH_SIZE];
	u32 generation;
	u64 next_attempt;
} state = { .instance.fd = -1, .calls.fd = -1, .folder.fd = -1, .mirror.fd = -1 };

static void unlock_in_child(void)
{
	pthread_mutex_init(&lock, NULL);
}

__attribute__((constructor)) static void prepare_for_fork(void)
{
	pthread_atfork(NULL, NULL, unlock_in_child);
}

/* The program may have closed the descriptor, and its number may now be another file's. */
static bool is_ours(const struct kept_socket *socket)
{
	return stp_fd_is_file(socket->fd, socket->file);
}

static bool has_hung_up(const struct kept_socket *socket)
{
	return poll(&(struct pollfd){ .fd = socket->fd, .events = POLLIN }, 1, 0) > 0;
}

static bool tree_is_served(void)
{
	return !has_hung_up(&state.instance) && (state.folder.fd < 0 || is_ours(&state.folder)) &&
	       (state.mirror.fd < 0 || (is_ours(&state.mirror) && !has_hung_up(&state.mirror))) &&
	       stp_tree_is_in_reach(state.tree);
}

static void keep(struct kept_socket *kept, int socket)
{
	kept->file = stp_file_id(socket);
	kept->fd = stp_fd_set_aside(socket);
}

/*
 * The folder keeps its number from one stpd to the next, since other threads may have paths that
 * lead through it.
 */
static int request_folder(int socket)
{
	struct stp_request request = { .type = STP_REQUEST_TREE };
	struct stp_fds received;
	struct stp_reply reply;
	int root = open("/", O_PATH | O_CLOEXEC), error;

	if (root < 0)
		return -errno;
	error = stp_control_call(socket, &request, &(struct stp_fds){ 1, { root } }, &reply,
				 &received);
	close(root);
	if (error)
		return error;
	if (is_ours(&state.folder) && dup3(received.fd[0], state.folder.fd, O_CLOEXEC) >= 0)
		state.folder.file = stp_file_id(state.folder.fd);
	else
		keep(&state.folder, stp_fds_take(&received, 0));
	stp_fds_close(&received);
	(void)snprintf(state.tree, sizeof(state.tree), TREE_BY_DESCRIPTOR "%d", state.folder.fd);
	return 0;
}

/* stpd's own hang-up says that the mirror is stale, before the mirror itself can know. */
static int request_mirror(int socket)
{
	struct stp_request request = { .type = STP_REQUEST_VIEWS,
				       .netdevs = state.settings.netdevs };
	struct stp_reply reply;
	int mirror, error = stp_control_call(socket, &request, NULL, &reply, NULL);

	if (error)
		return error;
	mirror = stp_control_ask_for_tree(STP_MIRROR, &state.settings, NULL, &reply);
	if (mirror < 0)
		return mirror;
	keep(&state.mirror, mirror);
	memcpy(state.tree, reply.tree, sizeof(state.tree));
	return 0;
}

static int reach_tree(int socket)
{
	int error = stp_tree_is_in_reach(state.tree) ? 0 : request_folder(socket);

	return error == -EPERM ? request_mirror(socket) : error;
}

static bool request_instance(void)
{
	struct stp_reply reply;
	int error = -ECONNRESET;

	if (stp_settings_read(&state.settings))
		return false;
	for (int i = 0; i < STP_CONTROL_TRIES && stp_control_is_lost(error); i++) {
		int socket = stp_control_ask_for_tree(STP_DAEMON, &state.settings, NULL, &reply);

		if (socket < 0)
			return false;
		memcpy(state.tree, reply.tree, sizeof(state.tree));
		error = reach_tree(socket);
		if (!error) {
			keep(&state.instance, socket);
			stp_write_once(&state.generation, state.generation + 1);
			return true;
		}
		close(socket);
	}
	stp_complain("stpd cannot share the device's files: %s", strerror(-error));
	return false;
}

static void close_if_ours(const struct kept_socket *socket)
{
	if (is_ours(socket))
		close(socket->fd);
}

static bool stay_connected(void)
{
	const struct kept_socket instance = state.instance, mirror = state.mirror;
	bool connected;

	if (is_ours(&instance) && tree_is_served())
		return true;
	if (stp_now() < state.next_attempt)
		return false;

	/* The old connections go last, so that a surviving instance keeps its GID indices. */
	state.instance.fd = -1;
	state.mirror.fd = -1;
	if (!is_ours(&state.folder))
		state.folder.fd = -1;
	connected = request_instance();
	close_if_ours(&instance);
	close_if_ours(&mirror);
	if (!connected)
		state.next_attempt = stp_now() + RETRY_DELAY;
	return connected;
}

bool connection_tree(char tree[TREE_PATH_SIZE])
{
	STP_NO_CANCEL;
	int saved_errno = errno;
	bool connected;

	pthread_mutex_lock(&lock);
	connected = stay_connected();
	if (connected)
		memcpy(tree, state.tree, TREE_PATH_SIZE);
	pthread_mutex_unlock(&lock);
	errno = saved_errno;
	return connected;
}

u32 connection_generation(void)
{
	return stp_read_once(&state.generation);
}

bool connection_settings(struct stp_settings *settings)
{
	bool known;

	pthread_mutex_lock(&lock);
	known = state.settings.udp_port || stay_connected();
	*settings = state.settings;
	pthread_mutex_unlock(&lock);
	return known;
}

/* A forked child needs a connection of its own, or it would take its parent's replies. */
static bool prepare_to_call(void)
{
	pid_t self = getpid();
	int socket;

	if (is_ours(&state.calls)) {
		if (state.caller == self && !has_hung_up(&state.calls))
			return true;
		close(state.calls.fd);
	}
	state.calls.fd = -1;
	socket = stay_connected() ? stp_control_start(&state.settings) : -1;
	if (socket < 0)
		return false;
	keep(&state.calls, socket);
	state.caller = self;
	return true;
}

int connection_call(struct stp_request *request, const struct stp_fds *send,
		    struct stp_reply *reply)
{
	STP_NO_CANCEL;
	int error = -ECONNRESET;

	pthread_mutex_lock(&lock);
	for (int i = 0; i < STP_CONTROL_TRIES && stp_control_is_lost(error) && prepare_to_call();
	     i++) {
		request->netdevs = state.settings.netdevs;
		error = stp_control_call(state.calls.fd, request, send, reply, NULL);
	}
	pthread_mutex_unlock(&lock);
	return stp_control_is_lost(error) ? -ENODEV : error;
}

static int fetch_once(struct stp_request *request, struct stp_reply *reply,
		      struct stp_fds *received)
{
	int socket, error;

	pthread_mutex_lock(&lock);
	socket = stay_connected() ? stp_control_start(&state.settings) : -ENODEV;
	request->netdevs = state.settings.netdevs;
	pthread_mutex_unlock(&lock);
	if (socket < 0)
		return socket;
	error = stp_control_call(socket, request, NULL, reply, received);
	close(socket);
	return error;
}

/* Every program lists the devices, so this leaves no connection behind. */
int connection_fetch(struct stp_request *request, struct stp_reply *reply)
{
	STP_NO_CANCEL;
	struct stp_fds received;
	int error = -ECONNRESET;

	for (int i = 0; i < STP_CONTROL_TRIES && stp_control_is_lost(error); i++)
		error = fetch_once(request, reply, &received);
	if (error)
		return error;
	return received.count ? received.fd[0] : -EPROTO;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "connection.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "libstp/control/client.h"
#include "libstp/os/cancel.h"
#include "libstp/os/log.h"

/* A program tries many paths in a row, and one message about a failure is enough. */
#define RETRY_SECONDS 2

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

struct kept_socket {
	int fd;
	struct stp_file_id file;
};

static struct {
	/* A forked child shares it. That is safe, since nothing more is ever said on it. */
	struct kept_socket instance;
	struct kept_socket calls;
	pid_t caller;
	struct stp_settings settings;
	char tree[TREE_PATH_SIZE];
	time_t next_attempt;
} state = { .instance.fd = -1, .calls.fd = -1 };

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
	return poll(&(struct pollfd){ .fd = socket->fd }, 1, 0) > 0;
}

static bool tree_is_served(void)
{
	return !has_hung_up(&state.instance) && !access(state.tree, F_OK);
}

static void keep(struct kept_socket *kept, int socket)
{
	kept->file = stp_file_id(socket);
	kept->fd = stp_fd_set_aside(socket);
}

static bool request_instance(void)
{
	struct stp_request request = { .type = STP_REQUEST_INSTANCE };
	struct stp_reply reply;
	int socket, error;

	if (stp_settings_read(&state.settings))
		return false;
	socket = stp_control_start(&state.settings);
	if (socket < 0)
		return false;
	request.netdevs = state.settings.netdevs;
	error = stp_control_call(socket, &request, NULL, &reply, NULL);
	if (error) {
		stp_complain("stpd cannot set up the device: %s", strerror(-error));
		close(socket);
		return false;
	}
	memcpy(state.tree, reply.tree, sizeof(state.tree));
	keep(&state.instance, socket);
	return true;
}

static time_t seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec;
}

static bool stay_connected(void)
{
	int previous = is_ours(&state.instance) ? state.instance.fd : -1;
	bool connected;

	if (previous >= 0 && tree_is_served())
		return true;
	if (seconds() < state.next_attempt)
		return false;

	/* The old connection goes last, so that a surviving instance keeps its GID indices. */
	state.instance.fd = -1;
	connected = request_instance();
	if (previous >= 0)
		close(previous);
	if (!connected)
		state.next_attempt = seconds() + RETRY_SECONDS;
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
	socket = stay_connected() ? stp_control_connect(&state.settings) : -1;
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
	int error = -ENODEV;

	pthread_mutex_lock(&lock);
	if (prepare_to_call()) {
		request->netdevs = state.settings.netdevs;
		error = stp_control_call(state.calls.fd, request, send, reply, NULL);
	}
	pthread_mutex_unlock(&lock);
	return error == -ECONNRESET || error == -EPIPE ? -ENODEV : error;
}

/* Every program lists the devices, so this leaves no connection behind. */
int connection_fetch(struct stp_request *request, struct stp_reply *reply)
{
	STP_NO_CANCEL;
	struct stp_fds received;
	int socket, error;

	pthread_mutex_lock(&lock);
	socket = stay_connected() ? stp_control_connect(&state.settings) : -ENODEV;
	request->netdevs = state.settings.netdevs;
	pthread_mutex_unlock(&lock);
	if (socket < 0)
		return socket;
	error = stp_control_call(socket, request, NULL, reply, &received);
	close(socket);
	if (error)
		return error;
	return received.count ? received.fd[0] : -EPROTO;
}

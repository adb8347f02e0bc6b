// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "connection.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "libstp/control/client.h"
#include "libstp/os/log.h"

/* Clear of the low numbers that programs and scripts expect to get or to choose. */
#define PREFERRED_FD 512

/* A program tries many paths in a row, and one message about a failure is enough. */
#define RETRY_SECONDS 2

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* A forked child shares the connection. That is safe, since nothing more is ever said on it. */
static struct {
	int socket;
	struct stat identity;
	char tree[TREE_PATH_SIZE];
	time_t next_attempt;
} state = { .socket = -1 };

static void unlock_in_child(void)
{
	pthread_mutex_init(&lock, NULL);
}

__attribute__((constructor)) static void prepare_for_fork(void)
{
	pthread_atfork(NULL, NULL, unlock_in_child);
}

/* The program may have closed the descriptor, and its number may now be another file's. */
static bool socket_is_ours(void)
{
	struct stat status;

	return state.socket >= 0 && !fstat(state.socket, &status) &&
	       status.st_dev == state.identity.st_dev && status.st_ino == state.identity.st_ino;
}

static bool tree_is_served(void)
{
	struct pollfd hangup = { .fd = state.socket };

	return poll(&hangup, 1, 0) <= 0 && !access(state.tree, F_OK);
}

static void keep(int socket)
{
	int moved = fcntl(socket, F_DUPFD_CLOEXEC, PREFERRED_FD);

	if (moved >= 0) {
		close(socket);
		socket = moved;
	}
	fstat(socket, &state.identity);
	state.socket = socket;
}

static bool request_view(void)
{
	struct stp_request request = { .type = STP_REQUEST_VIEW };
	struct stp_settings settings;
	struct stp_reply reply;
	int socket, error;

	if (stp_settings_read(&settings))
		return false;
	socket = stp_control_start(&settings);
	if (socket < 0)
		return false;
	request.netdevs = settings.netdevs;
	error = stp_control_call(socket, &request, NULL, &reply, NULL);
	if (error) {
		stp_complain("stpd cannot set up the device: %s", strerror(-error));
		close(socket);
		return false;
	}
	memcpy(state.tree, reply.tree, sizeof(state.tree));
	keep(socket);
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
	int previous = socket_is_ours() ? state.socket : -1;
	bool connected;

	if (previous >= 0 && tree_is_served())
		return true;
	if (seconds() < state.next_attempt)
		return false;

	/* The old connection goes last, so that a view that still exists keeps its GID indices. */
	state.socket = -1;
	connected = request_view();
	if (previous >= 0)
		close(previous);
	if (!connected)
		state.next_attempt = seconds() + RETRY_SECONDS;
	return connected;
}

bool connection_tree(char tree[TREE_PATH_SIZE])
{
	int saved_errno = errno;
	int cancel_state;
	bool connected;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&lock);
	connected = stay_connected();
	if (connected)
		memcpy(tree, state.tree, TREE_PATH_SIZE);
	pthread_mutex_unlock(&lock);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
	return connected;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "server.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libstp/control/client.h"
#include "utils/stpd/base/lifetime.h"
#include "requests.h"

struct connection {
	struct watch socket;
	struct client client;
	struct stp_list node;
};

static struct watch listener;
static struct stp_list connections = { &connections, &connections };

/* Given up when descriptors run out, in order to accept a client and tell it so. */
static int spare_fd = -1;

static int send_reply(int socket, struct stp_reply *reply, int error, const struct stp_fds *fds)
{
	reply->version = STP_CONTROL_VERSION;
	reply->error = -error;
	return stp_send_with_fds(socket, reply, sizeof(*reply), fds, MSG_DONTWAIT);
}

static void disconnect(struct connection *connection)
{
	stp_list_remove(&connection->node);
	watch_stop(&connection->socket);
	client_release(&connection->client);
	close(connection->socket.fd);
	free(connection);
	lifetime_remove_connection();
}

/* Returns whether the connection can go on. One that does not read its replies cannot. */
static bool answer(struct connection *connection, struct exchange *exchange)
{
	ssize_t length =
		stp_receive_with_fds(connection->socket.fd, &exchange->request,
				     sizeof(exchange->request), &exchange->received, MSG_DONTWAIT);
	int error;

	if (length == sizeof(exchange->request))
		error = request_serve(&connection->client, exchange);
	else if (length > 0 || length == -EMSGSIZE)
		error = -EMSGSIZE;
	else if (length == -EMFILE)
		error = -EMFILE;
	else
		return length == -EAGAIN;
	return !send_reply(connection->socket.fd, &exchange->reply, error, &exchange->to_send);
}

static void connection_ready(struct watch *watch)
{
	struct connection *connection = stp_container_of(watch, struct connection, socket);
	struct exchange exchange;

	memset(&exchange, 0, sizeof(exchange));
	if (!answer(connection, &exchange))
		disconnect(connection);
	stp_fds_close(&exchange.received);
	stp_fds_close(&exchange.to_close);
}

static int admit(int socket)
{
	pid_t pid = stp_control_peer(socket);
	struct connection *connection;
	int error;

	if (pid < 0)
		return pid;
	connection = malloc(sizeof(*connection));
	if (!connection)
		return -ENOMEM;
	*connection =
		(struct connection){ .socket = { socket, connection_ready }, .client.pid = pid };
	error = watch_start(&connection->socket, EPOLLIN);
	if (error) {
		free(connection);
		return error;
	}
	stp_list_append(&connections, &connection->node);
	lifetime_add_connection();
	return 0;
}

static void greet(int socket, int error)
{
	struct stp_reply greeting;

	memset(&greeting, 0, sizeof(greeting));
	(void)send_reply(socket, &greeting, error, NULL);
	if (error)
		close(socket);
}

static void listener_ready(struct watch *watch)
{
	int socket = accept4(watch->fd, NULL, NULL, SOCK_CLOEXEC);

	if (socket >= 0) {
		greet(socket, admit(socket));
	} else if (errno == EMFILE || errno == ENFILE) {
		close(spare_fd);
		socket = accept4(watch->fd, NULL, NULL, SOCK_CLOEXEC);
		if (socket >= 0)
			greet(socket, -EMFILE);
		spare_fd = open("/", O_PATH | O_CLOEXEC);
	}
}

int server_start(u16 udp_port)
{
	struct sockaddr_un address;
	socklen_t length = stp_control_address(udp_port, &address);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	if (bind(fd, (struct sockaddr *)&address, length) || listen(fd, SOMAXCONN))
		return stp_close_failed(fd);
	spare_fd = open("/", O_PATH | O_CLOEXEC);
	listener = (struct watch){ fd, listener_ready };
	return watch_start(&listener, EPOLLIN);
}

void server_disconnect_all(void)
{
	struct connection *connection, *following;

	stp_list_for_each_safe(connection, following, &connections, node)
		disconnect(connection);
}

void server_stop(void)
{
	close(listener.fd);
}

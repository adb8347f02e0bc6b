// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "server.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "utils/stpd/base/lifetime.h"
#include "guests.h"
#include "utils/stpd/base/store.h"

/* Connections of other users that have yet to show a key. Beyond it, the oldest is dropped. */
#define MAX_STRANGERS 128

struct connection {
	struct watch socket;
	struct client client;
	struct stp_list node;
	bool is_stranger;
};

static struct watch listener;
static struct stp_list connections = { &connections, &connections };
static u32 num_strangers;
static bool defers_requests;
static int (*serve_request)(struct client *client, struct exchange *exchange);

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
	if (connection->is_stranger)
		num_strangers--;
	else
		lifetime_remove_connection();
	free(connection);
}

/* Returns whether the connection can go on. Any descriptors that come are not even received. */
static bool admit_guest(struct connection *connection, struct exchange *exchange)
{
	const struct stp_request *request = &exchange->request;
	int socket = connection->socket.fd;
	bool is_guest;

	if (recv(socket, &exchange->request, sizeof(*request), MSG_DONTWAIT) != sizeof(*request) ||
	    request->type != STP_REQUEST_ADMIT)
		return false;
	is_guest = guests_accept(&request->guest_key);
	if (send_reply(socket, &exchange->reply, is_guest ? 0 : -EPERM, NULL) || !is_guest)
		return false;
	connection->is_stranger = false;
	num_strangers--;
	lifetime_add_connection();
	return true;
}

/* The request stays where it is, to be served like any other. */
static void look_for_store(struct connection *connection, struct exchange *exchange)
{
	watch_stop(&connection->socket);
	if (connection->is_stranger ||
	    stp_receive_with_sender(connection->socket.fd, &exchange->request,
				    sizeof(exchange->request), &exchange->received,
				    MSG_DONTWAIT | MSG_PEEK,
				    &exchange->sender) != sizeof(exchange->request) ||
	    exchange->sender || exchange->request.type != STP_REQUEST_STORE ||
	    !exchange->received.count || !store_inherit(exchange->received.fd[0]))
		return;
	stp_fds_take(&exchange->received, 0);
	loop_stop();
}

/* Returns whether the connection can go on. One that does not read its replies cannot. */
static bool answer(struct connection *connection, struct exchange *exchange)
{
	struct client *client = &connection->client;
	ssize_t length = stp_receive_with_sender(connection->socket.fd, &exchange->request,
						 sizeof(exchange->request), &exchange->received,
						 MSG_DONTWAIT, &exchange->sender);
	int error;

	/* The process may have given up being root since it connected. */
	if (exchange->sender && !client->is_guest) {
		client->is_guest = true;
		client->peer.uid = exchange->sender;
	}
	if (length == sizeof(exchange->request))
		error = serve_request(client, exchange);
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
	if (defers_requests)
		look_for_store(connection, &exchange);
	else if (!(connection->is_stranger ? admit_guest : answer)(connection, &exchange))
		disconnect(connection);
	stp_fds_close(&exchange.received);
	stp_fds_close(&exchange.to_close);
}

static void drop_oldest_stranger(void)
{
	struct connection *connection;

	stp_list_for_each(connection, &connections, node) {
		if (connection->is_stranger) {
			disconnect(connection);
			return;
		}
	}
}

static int add_connection(int socket, const struct ucred *peer)
{
	struct connection *connection = malloc(sizeof(*connection));
	int error;

	if (!connection)
		return -ENOMEM;
	*connection = (struct connection){ .socket = { socket, connection_ready },
					   .client.peer = *peer,
					   .client.is_guest = peer->uid != geteuid(),
					   .is_stranger = peer->uid != geteuid() };
	error = watch_start(&connection->socket, EPOLLIN);
	if (error) {
		free(connection);
		return error;
	}
	stp_list_append(&connections, &connection->node);
	if (!connection->is_stranger)
		lifetime_add_connection();
	else if (++num_strangers > MAX_STRANGERS)
		drop_oldest_stranger();
	return 0;
}

static void greet(int socket, int error)
{
	struct stp_reply greeting;

	memset(&greeting, 0, sizeof(greeting));
	(void)send_reply(socket, &greeting, error, NULL);
}

static void turn_away(int socket, int error)
{
	greet(socket, error);
	close(socket);
}

static void welcome(int socket)
{
	struct ucred peer;
	int error = stp_control_peer(socket, &peer);

	if (!error)
		error = geteuid() && peer.uid != geteuid() ? -EPERM : add_connection(socket, &peer);
	if (error)
		turn_away(socket, error);
	else
		greet(socket, peer.uid == geteuid() ? 0 : -EPERM);
}

static void listener_ready(struct watch *watch)
{
	int socket = accept4(watch->fd, NULL, NULL, SOCK_CLOEXEC);

	if (socket >= 0) {
		welcome(socket);
	} else if (errno == EMFILE || errno == ENFILE) {
		close(spare_fd);
		socket = accept4(watch->fd, NULL, NULL, SOCK_CLOEXEC);
		if (socket >= 0)
			turn_away(socket, -EMFILE);
		spare_fd = open("/", O_PATH | O_CLOEXEC);
	}
}

int server_start(enum stp_server server, const struct stp_settings *settings,
		 int (*serve)(struct client *client, struct exchange *exchange))
{
	struct sockaddr_un address;
	socklen_t length = stp_server_address(server, settings, &address);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	if (setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){ !geteuid() }, sizeof(int)) ||
	    bind(fd, (struct sockaddr *)&address, length) || listen(fd, SOMAXCONN))
		return stp_close_failed(fd);
	spare_fd = open("/", O_PATH | O_CLOEXEC);
	serve_request = serve;
	listener = (struct watch){ fd, listener_ready };
	return watch_start(&listener, EPOLLIN);
}

void server_defer_requests(void)
{
	defers_requests = true;
}

void server_serve_requests(void)
{
	struct connection *connection;

	defers_requests = false;
	stp_list_for_each(connection, &connections, node)
		(void)watch_start(&connection->socket, EPOLLIN);
}

void server_hang_up_on_followers(void)
{
	struct connection *connection;

	stp_list_for_each(connection, &connections, node) {
		if (connection->client.follows_ports)
			shutdown(connection->socket.fd, SHUT_WR);
	}
}

void server_stop(void)
{
	close(listener.fd);
}

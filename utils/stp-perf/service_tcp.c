// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <err.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>

#include "service.h"

struct tcp_connection {
	struct connection common;
	size_t size, arrived;
	int receive_flags;
	uint8_t bytes[];
};

static struct connection *adopt(int fd, const struct options *options)
{
	struct tcp_connection *tcp =
		must_have(calloc(1, sizeof(*tcp) + 2 * options->size), "calloc");

	must(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)), "connecting");
	tcp->common = (struct connection){ .fd = fd, .outgoing = tcp->bytes + options->size };
	tcp->size = options->size;
	tcp->receive_flags = options->uses_epoll ? MSG_DONTWAIT : MSG_WAITALL;
	return &tcp->common;
}

static int listen_at(const struct addrinfo *address, int backlog)
{
	int fd = socket(address->ai_family, SOCK_STREAM, 0);

	must(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)), "socket");
	must(bind(fd, address->ai_addr, address->ai_addrlen), "bind");
	must(listen(fd, backlog), "listen");
	puts("listening");
	fflush(stdout);
	return fd;
}

static struct connection **open_all(const struct options *options, const char *server,
				    const char *port)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct connection **connections =
		must_have(calloc(options->num_qps, sizeof(void *)), "calloc");
	struct addrinfo *address;
	int listener = -1;

	if (getaddrinfo(server ? server : "::", port, &hints, &address))
		errx(1, "cannot find %s port %s", server ? server : "::", port);
	if (!server)
		listener = listen_at(address, (int)options->num_qps);
	for (uint32_t i = 0; i < options->num_qps; i++) {
		int fd = server ? socket(address->ai_family, SOCK_STREAM, 0)
				: accept(listener, NULL, NULL);

		if (fd < 0 || (server && connect(fd, address->ai_addr, address->ai_addrlen)))
			err(1, "connecting");
		connections[i] = adopt(fd, options);
	}
	freeaddrinfo(address);
	return connections;
}

static void send_message(struct connection *connection)
{
	const struct tcp_connection *tcp = (struct tcp_connection *)connection;

	if (send(connection->fd, connection->outgoing, tcp->size, 0) != (ssize_t)tcp->size)
		err(1, "send");
}

static const uint8_t *receive_message(struct connection *connection)
{
	struct tcp_connection *tcp = (struct tcp_connection *)connection;
	ssize_t length = recv(connection->fd, tcp->bytes + tcp->arrived, tcp->size - tcp->arrived,
			      tcp->receive_flags);

	if (length < 0 && errno == EAGAIN)
		return NULL;
	if (length <= 0)
		errx(1, "the other end has gone");
	tcp->arrived = (tcp->arrived + length) % tcp->size;
	return tcp->arrived ? NULL : tcp->bytes;
}

static void close_all(struct connection *first, bool is_client)
{
	if (!is_client)
		recv(first->fd, &(char){ 0 }, 1, 0);
}

const struct transport tcp_transport = { open_all, send_message, receive_message, close_all };

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Opens and closes connections one after another, by rdma_cm or by TCP, and prints how many
 * thousands a second. Each rdma_cm connection gets a new QP on each side, ready to send.
 */
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"
#include "tests/blackbox/cm/link.h"

#define PORT	7002
#define BACKLOG 128

struct protocol {
	void (*serve)(struct sockaddr *address, long count);
	void (*call)(struct sockaddr *address);
};

static void serve_rdma(struct sockaddr *address, long count)
{
	struct rdma_event_channel *channel = open_channel();

	listen_at(channel, RDMA_PS_TCP, address, BACKLOG);
	while (count) {
		struct rdma_cm_event event = next_event(channel).event;

		if (event.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
			add_qp(event.id);
			MUST(rdma_accept(event.id, NULL));
		} else if (event.event != RDMA_CM_EVENT_ESTABLISHED) {
			drop_id(event.id);
			count--;
		}
	}
}

static void call_rdma(struct sockaddr *address)
{
	static struct rdma_event_channel *channel;
	struct rdma_cm_id *id;

	if (!channel)
		channel = open_channel();
	id = new_id(channel, RDMA_PS_TCP);
	resolve(id, address);
	add_qp(id);
	MUST(rdma_connect(id, NULL));
	await_event(channel, RDMA_CM_EVENT_ESTABLISHED);
	MUST(rdma_disconnect(id));
	await_event(channel, RDMA_CM_EVENT_DISCONNECTED);
	drop_id(id);
}

static void serve_tcp(struct sockaddr *address, long count)
{
	int listener = socket(AF_INET, SOCK_STREAM, 0), on = 1;

	MUST(listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)));
	MUST(bind(listener, address, sizeof(struct sockaddr_in)) || listen(listener, BACKLOG));
	while (count--)
		MUST(close(accept(listener, NULL, NULL)));
}

/* Like the other, it waits for the server's program to close its end. */
static void call_tcp(struct sockaddr *address)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	char byte;

	MUST(fd < 0 || connect(fd, address, sizeof(struct sockaddr_in)) || read(fd, &byte, 1));
	close(fd);
}

int main(int argc, char **argv)
{
	struct protocol protocol = { serve_tcp, call_tcp };
	struct sockaddr *address;
	double start;
	long count;

	if (argc != 3 && argc != 4)
		errx(2, "usage: connect-rate rdma|tcp COUNT [SERVER]");
	if (!strcmp(argv[1], "rdma"))
		protocol = (struct protocol){ serve_rdma, call_rdma };
	count = strtol(argv[2], NULL, 0);
	address = ip_address(argc == 4 ? argv[3] : "0.0.0.0", PORT);
	if (argc == 3) {
		protocol.serve(address, count + 1);
		return 0;
	}

	/* The first connection pays for opening the device, and is not timed. */
	protocol.call(address);
	start = seconds();
	for (long i = 0; i < count; i++)
		protocol.call(address);
	printf("%f\n", count / (seconds() - start) / 1e3);
	return 0;
}

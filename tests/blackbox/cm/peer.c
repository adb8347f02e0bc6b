// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* One side of an rdma_cm connection, which prints its events for a shell case to check. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "link.h"

#define PORT		  7000
#define SHORT_ACK_TIMEOUT 12

static struct saved_event show_event(struct rdma_event_channel *channel)
{
	struct saved_event saved = next_event(channel);

	printf("%s %d\n", rdma_event_str(saved.event.event) + strlen("RDMA_CM_EVENT_"),
	       saved.event.status);
	return saved;
}

/* SIGUSR1 resumes it. */
static void pause_for_harness(void)
{
	sigset_t set;
	int number;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	printf("paused %d\n", getpid());
	sigwait(&set, &number);
}

static void serve(struct sockaddr *address, int backlog)
{
	struct rdma_event_channel *channel = open_channel();

	listen_at(channel, RDMA_PS_TCP, address, backlog);
	printf("paused %d\n", getpid());
	for (;;) {
		struct rdma_cm_event event = show_event(channel).event;

		if (event.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
			add_qp(event.id);
			MUST(rdma_accept(event.id, NULL));
		} else if (event.event != RDMA_CM_EVENT_ESTABLISHED) {
			drop_id(event.id);
		}
	}
}

/* Listens, and never takes a request. */
static void ignore(struct sockaddr *address, int backlog)
{
	listen_at(open_channel(), RDMA_PS_TCP, address, backlog);
	pause_for_harness();
}

static void ignore_datagrams(struct sockaddr *address, int backlog)
{
	listen_at(open_channel(), RDMA_PS_UDP, address, backlog);
	pause_for_harness();
}

static void hang_up(struct rdma_cm_id *id)
{
	struct rdma_event_channel *channel = id->channel;

	drop_id(id);
	rdma_destroy_event_channel(channel);
}

/* Returns NULL after an event that says that it failed. */
static struct rdma_cm_id *try_to_connect(struct sockaddr *address, int timeout_ms)
{
	struct rdma_event_channel *channel = open_channel();
	struct rdma_cm_id *id = new_id(channel, RDMA_PS_TCP);
	uint8_t ack_timeout = SHORT_ACK_TIMEOUT;

	MUST(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &ack_timeout, 1));
	MUST(rdma_resolve_addr(id, NULL, address, timeout_ms));
	if (!show_event(channel).event.status) {
		MUST(rdma_resolve_route(id, timeout_ms));
		show_event(channel);
		add_qp(id);
		MUST(rdma_connect(id, NULL));
		if (!show_event(channel).event.status)
			return id;
	}
	hang_up(id);
	return NULL;
}

static void connect_and_wait(struct sockaddr *address, int timeout_ms)
{
	struct rdma_cm_id *id = try_to_connect(address, timeout_ms);

	if (!id)
		return;
	printf("paused %d\n", getpid());
	show_event(id->channel);
	hang_up(id);
}

static void connect_and_probe(struct sockaddr *address, int timeout_ms)
{
	struct rdma_cm_id *id = try_to_connect(address, timeout_ms);

	MUST(!id);
	pause_for_harness();
	puts(ibv_wc_status_str(probe_peer(id)));
	hang_up(id);
}

static void connect_and_leave(struct sockaddr *address, int timeout_ms)
{
	struct rdma_cm_id *id = try_to_connect(address, timeout_ms);

	MUST(!id);
	pause_for_harness();
	MUST(rdma_disconnect(id));
	puts("disconnecting");
	show_event(id->channel);
	hang_up(id);
}

/* A barrier is a pipe: it opens when every process has closed its writing end. */
static void meet(const int barrier[2])
{
	char byte;

	close(barrier[1]);
	MUST(read(barrier[0], &byte, 1));
}

static void join_crowd(struct sockaddr *address, const int resolved[2], const int connected[2])
{
	struct rdma_cm_id *id = new_id(open_channel(), RDMA_PS_TCP);

	resolve(id, address);
	add_qp(id);
	meet(resolved);
	MUST(rdma_connect(id, NULL));
	await_event(id->channel, RDMA_CM_EVENT_ESTABLISHED);
	meet(connected);
	MUST(probe_peer(id));
	MUST(rdma_disconnect(id));
	await_event(id->channel, RDMA_CM_EVENT_DISCONNECTED);
	exit(0);
}

/* Processes that all connect at the same moment, and stay until the last has. */
static void crowd(struct sockaddr *address, int count)
{
	int resolved[2], connected[2], status;

	MUST(pipe(resolved) || pipe(connected));
	for (int i = 0; i < count; i++) {
		pid_t child = fork();

		MUST(child < 0);
		if (!child)
			join_crowd(address, resolved, connected);
	}
	meet(resolved);
	meet(connected);
	while (wait(&status) > 0) {
		if (status)
			errx(1, "a client ended with status %#x", status);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(struct sockaddr *address, int number);
	} roles[] = {
		{ "serve", serve },
		{ "ignore", ignore },
		{ "ignore-ud", ignore_datagrams },
		{ "connect", connect_and_wait },
		{ "probe", connect_and_probe },
		{ "leave", connect_and_leave },
		{ "crowd", crowd },
	};

	setlinebuf(stdout);
	for (size_t i = 0; argc == 4 && i < sizeof(roles) / sizeof(roles[0]); i++) {
		if (!strcmp(argv[1], roles[i].name)) {
			roles[i].run(ip_address(argv[2], PORT), strtol(argv[3], NULL, 0));
			return 0;
		}
	}
	errx(2,
	     "usage: cm-peer {serve|ignore|ignore-ud ADDRESS BACKLOG | connect|probe|leave ADDRESS TIMEOUT_MS | crowd ADDRESS COUNT}");
}

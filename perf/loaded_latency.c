// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Prints the 99th percentile, in microseconds, of 8-byte round trips on one connection while a
 * second one between the same two programs streams messages of 1 MiB to the server.
 */
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"
#include "tests/blackbox/cm/link.h"

#define PORT	   7005
#define BULK_SIZE  (1 << 20)
#define BULK_DEPTH 8
#define WARM_UP	   1.0
#define DURATION   3.0
#define MAX_TRIPS  (1 << 20)

enum {
	BULK,
	PING,
	CONNECTIONS
};

struct protocol {
	void (*serve)(struct sockaddr *address);
	void (*connect)(struct sockaddr *address);
	void (*round_trip)(void);
};

struct target {
	uint64_t address;
	uint32_t rkey;
};

static char buffer[BULK_SIZE], word[8];
static struct rdma_cm_id *ids[CONNECTIONS];
static struct ibv_cq *cq;
static struct ibv_mr *region;
static struct target target;
static int sockets[CONNECTIONS];

static void post_receive(void)
{
	struct ibv_sge sge = { (uintptr_t)buffer, sizeof(word), region->lkey };
	struct ibv_recv_wr *bad, wr = { .sg_list = &sge, .num_sge = 1 };

	MUST(ibv_post_recv(ids[PING]->qp, &wr, &bad));
}

static void post_send(int which)
{
	struct ibv_sge sge = { (uintptr_t)buffer, which == BULK ? BULK_SIZE : sizeof(word),
			       region->lkey };
	struct ibv_send_wr *bad, wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = which == BULK ? IBV_WR_RDMA_WRITE : IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { target.address, target.rkey },
	};

	MUST(ibv_post_send(ids[which]->qp, &wr, &bad));
}

static void equip(int which, struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = { .cap = { 64, 1, 1, 1 }, .qp_type = IBV_QPT_RC };

	if (!cq)
		cq = ibv_create_cq(id->verbs, 256, NULL, NULL, 0);
	attr.send_cq = cq;
	attr.recv_cq = cq;
	MUST(!cq || rdma_create_qp(id, NULL, &attr));
	if (!region)
		region = ibv_reg_mr(id->pd, buffer, sizeof(buffer),
				    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	MUST(!region);
	ids[which] = id;
	if (which == PING)
		post_receive();
}

/* Keeps the stream going meanwhile. Returns the length of what came. */
static uint32_t await_receive(void)
{
	for (;;) {
		struct ibv_wc wc;

		if (!ibv_poll_cq(cq, 1, &wc))
			continue;
		if (wc.status)
			errx(1, "a request failed: %s", ibv_wc_status_str(wc.status));
		if (wc.opcode == IBV_WC_RDMA_WRITE)
			post_send(BULK);
		if (wc.opcode == IBV_WC_RECV) {
			post_receive();
			return wc.byte_len;
		}
	}
}

static void serve_rdma(struct sockaddr *address)
{
	struct rdma_event_channel *channel = open_channel();

	listen_at(channel, RDMA_PS_TCP, address, CONNECTIONS);
	for (int i = 0; i < CONNECTIONS; i++) {
		struct rdma_conn_param reply = { .private_data = &target,
						 .private_data_len = sizeof(target),
						 .rnr_retry_count = 7 };

		equip(i, await_event(channel, RDMA_CM_EVENT_CONNECT_REQUEST).event.id);
		target = (struct target){ (uintptr_t)buffer, region->rkey };
		MUST(rdma_accept(ids[i], &reply));
		await_event(channel, RDMA_CM_EVENT_ESTABLISHED);
	}
	while (await_receive())
		post_send(PING);
}

static void say_goodbye(void)
{
	struct ibv_send_wr *bad, empty = { .opcode = IBV_WR_SEND };

	MUST(ibv_post_send(ids[PING]->qp, &empty, &bad));
	sleep(1);
}

static void connect_rdma(struct sockaddr *address)
{
	struct rdma_event_channel *channel = open_channel();

	for (int i = 0; i < CONNECTIONS; i++) {
		struct rdma_cm_id *id = new_id(channel, RDMA_PS_TCP);
		struct saved_event accepted;

		resolve(id, address);
		equip(i, id);
		MUST(rdma_connect(id, NULL));
		accepted = await_event(channel, RDMA_CM_EVENT_ESTABLISHED);
		memcpy(&target, accepted.data, sizeof(target));
	}
	for (int i = 0; i < BULK_DEPTH; i++)
		post_send(BULK);
}

static void round_trip_rdma(void)
{
	post_send(PING);
	await_receive();
}

static void *read_bulk(void *unused)
{
	while (read(sockets[BULK], buffer, sizeof(buffer)) > 0)
		;
	return unused;
}

static void *write_bulk(void *unused)
{
	while (send(sockets[BULK], buffer, sizeof(buffer), MSG_NOSIGNAL) > 0)
		;
	return unused;
}

static void start_tcp(void *(*stream)(void *))
{
	pthread_t thread;
	int on = 1;

	MUST(setsockopt(sockets[PING], IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	MUST(pthread_create(&thread, NULL, stream, NULL));
}

static void serve_tcp(struct sockaddr *address)
{
	int listener = socket(AF_INET, SOCK_STREAM, 0), on = 1;

	MUST(listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)));
	MUST(bind(listener, address, sizeof(struct sockaddr_in)) || listen(listener, CONNECTIONS));
	for (int i = 0; i < CONNECTIONS; i++)
		sockets[i] = accept(listener, NULL, NULL);
	start_tcp(read_bulk);
	while (recv(sockets[PING], word, sizeof(word), MSG_WAITALL) > 0)
		MUST(write(sockets[PING], word, sizeof(word)) < 0);
}

/* Linux's default, whatever this system's is. */
static void connect_tcp(struct sockaddr *address)
{
	static const char control[] = "cubic";

	for (int i = 0; i < CONNECTIONS; i++) {
		sockets[i] = socket(AF_INET, SOCK_STREAM, 0);
		MUST(setsockopt(sockets[i], IPPROTO_TCP, TCP_CONGESTION, control, sizeof(control)));
		MUST(connect(sockets[i], address, sizeof(struct sockaddr_in)));
	}
	start_tcp(write_bulk);
}

static void round_trip_tcp(void)
{
	MUST(write(sockets[PING], word, sizeof(word)) < 0);
	MUST(recv(sockets[PING], word, sizeof(word), MSG_WAITALL) <= 0);
}

static int compare(const void *a, const void *b)
{
	const double *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

static double percentile_99(void (*round_trip)(void))
{
	static double times[MAX_TRIPS];
	double start = seconds() + WARM_UP, began;
	size_t count = 0;

	while ((began = seconds()) < start + DURATION && count < MAX_TRIPS) {
		round_trip();
		if (began >= start)
			times[count++] = seconds() - began;
	}
	qsort(times, count, sizeof(*times), compare);
	return times[count * 99 / 100];
}

int main(int argc, char **argv)
{
	struct protocol protocol = { serve_tcp, connect_tcp, round_trip_tcp };

	if (argc != 2 && argc != 3)
		errx(2, "usage: loaded-latency rdma|tcp [SERVER]");
	if (!strcmp(argv[1], "rdma"))
		protocol = (struct protocol){ serve_rdma, connect_rdma, round_trip_rdma };
	if (argc == 2) {
		protocol.serve(ip_address("0.0.0.0", PORT));
		return 0;
	}
	protocol.connect(ip_address(argv[2], PORT));
	printf("%f\n", percentile_99(protocol.round_trip) * 1e6);
	if (cq)
		say_goodbye();
	return 0;
}

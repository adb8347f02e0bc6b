// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * cm-churn serve|call ADDRESS: connections that last and carry checked traffic, beside others that
 * are made, used and ended without a pause. Anything but success ends it. SIGUSR2 has the caller
 * print a line once each kind has made progress, and SIGUSR1 has it disconnect and leave.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "link.h"

#define PORT	    7003
#define NUM_LASTING 4
#define SIZE	    8192
#define ALL_ACCESS  (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)

struct target {
	uint64_t address;
	uint32_t key;
};

struct connection {
	struct rdma_cm_id *id;
	struct ibv_mr *region;
	struct target target;
	uint8_t sent[SIZE], fetched[SIZE];
};

static struct sockaddr_in6 server;
static long num_brief;
static bool is_ending;

static struct connection *equip(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = { .cap = { 2, 1, 1, 1, 0 }, .qp_type = IBV_QPT_RC };
	struct connection *connection = calloc(1, sizeof(*connection));

	attr.send_cq = ibv_create_cq(id->verbs, 4, NULL, NULL, 0);
	attr.recv_cq = attr.send_cq;
	MUST(!connection || !attr.send_cq || rdma_create_qp(id, NULL, &attr));
	connection->id = id;
	connection->region = ibv_reg_mr(id->pd, connection->sent, 2UL * SIZE, ALL_ACCESS);
	MUST(!connection->region);
	id->context = connection;
	return connection;
}

static void dispose(struct connection *connection)
{
	struct ibv_cq *cq = connection->id->qp->send_cq;

	MUST(ibv_dereg_mr(connection->region));
	drop_id(connection->id);
	MUST(ibv_destroy_cq(cq));
	free(connection);
}

static void admit(struct rdma_cm_id *id)
{
	struct connection *connection = equip(id);
	const struct target target = { (uintptr_t)connection->sent, connection->region->rkey };

	MUST(rdma_accept(id, &(struct rdma_conn_param){ &target, sizeof(target),
							.responder_resources = 1 }));
}

/* Each connection must go through its three events, once each. */
static void serve(void)
{
	struct rdma_event_channel *channel = open_channel();
	struct rdma_cm_id *listener = listen_at(channel, RDMA_PS_TCP, (void *)&server, 0);
	long requests = 0, established = 0, ended = 0;

	printf("paused %d\n", getpid());
	do {
		struct rdma_cm_event event = next_event(channel).event;

		if (event.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
			admit(event.id);
			requests++;
		} else if (event.event == RDMA_CM_EVENT_ESTABLISHED) {
			established++;
		} else if (event.event == RDMA_CM_EVENT_DISCONNECTED && !event.status) {
			dispose(event.id->context);
			ended++;
		} else {
			errx(1, "%s with status %d", rdma_event_str(event.event), event.status);
		}
	} while (ended < requests);
	if (established != requests)
		errx(1, "%ld of %ld requests were established", established, requests);
	printf("connections %ld\n", requests);
	drop_id(listener);
	rdma_destroy_event_channel(channel);
}

static struct connection *dial(struct rdma_event_channel *channel)
{
	struct rdma_cm_id *id = new_id(channel, RDMA_PS_TCP);
	struct connection *connection;

	resolve(id, (void *)&server);
	connection = equip(id);
	MUST(rdma_connect(id, NULL));
	memcpy(&connection->target, await_event(channel, RDMA_CM_EVENT_ESTABLISHED).data,
	       sizeof(connection->target));
	return connection;
}

static void hang_up(struct connection *connection)
{
	MUST(rdma_disconnect(connection->id));
	MUST(await_event(connection->id->channel, RDMA_CM_EVENT_DISCONNECTED).event.status);
	dispose(connection);
}

static void transfer(struct connection *connection, enum ibv_wr_opcode opcode, const uint8_t *bytes)
{
	struct ibv_send_wr *bad, request = {
		.sg_list = &(struct ibv_sge){ (uintptr_t)bytes, SIZE, connection->region->lkey },
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { connection->target.address, connection->target.key },
	};
	struct ibv_wc completion;

	MUST(ibv_post_send(connection->id->qp, &request, &bad));
	while (!ibv_poll_cq(connection->id->qp->send_cq, 1, &completion))
		usleep(50);
	if (completion.status)
		errx(1, "a transfer failed: %s", ibv_wc_status_str(completion.status));
}

static void exercise(struct connection *connection, long round)
{
	for (int i = 0; i < SIZE; i++)
		connection->sent[i] = round + i / 7;
	transfer(connection, IBV_WR_RDMA_WRITE, connection->sent);
	transfer(connection, IBV_WR_RDMA_READ, connection->fetched);
	if (memcmp(connection->sent, connection->fetched, SIZE) != 0)
		errx(1, "other bytes came back");
}

/* Every other one ends with no word but the destruction of its ID, and few carry anything. */
static void *connect_briefly(void *unused)
{
	struct rdma_event_channel *channel = open_channel();

	for (long round = 0; !__atomic_load_n(&is_ending, __ATOMIC_RELAXED); round++) {
		struct connection *connection = dial(channel);

		if (round % 7 == 0)
			exercise(connection, round);
		if (round % 2)
			hang_up(connection);
		else
			dispose(connection);
		__atomic_fetch_add(&num_brief, 1, __ATOMIC_RELAXED);
	}
	rdma_destroy_event_channel(channel);
	return unused;
}

static long count_brief(void)
{
	return __atomic_load_n(&num_brief, __ATOMIC_RELAXED);
}

static void carry_traffic(struct connection **lasting, const sigset_t *signals)
{
	long goal = 0, reports = 0;

	for (long round = 0;; round++) {
		int number = sigtimedwait(signals, NULL, &(struct timespec){});

		if (number == SIGUSR1)
			return;
		if (number == SIGUSR2)
			goal = count_brief() + 2;
		for (int i = 0; i < NUM_LASTING; i++)
			exercise(lasting[i], round);
		if (goal && count_brief() >= goal) {
			printf("progress %ld\n", ++reports);
			goal = 0;
		}
	}
}

static void call(void)
{
	struct connection *lasting[NUM_LASTING];
	pthread_t thread;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigaddset(&signals, SIGUSR2);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	for (int i = 0; i < NUM_LASTING; i++)
		lasting[i] = dial(open_channel());
	MUST(pthread_create(&thread, NULL, connect_briefly, NULL));
	printf("paused %d\n", getpid());
	carry_traffic(lasting, &signals);
	__atomic_store_n(&is_ending, true, __ATOMIC_RELAXED);
	MUST(pthread_join(thread, NULL));
	for (int i = 0; i < NUM_LASTING; i++) {
		struct rdma_event_channel *channel = lasting[i]->id->channel;

		hang_up(lasting[i]);
		rdma_destroy_event_channel(channel);
	}
	printf("connections %ld\n", NUM_LASTING + count_brief());
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: cm-churn serve|call ADDRESS");
	setlinebuf(stdout);
	memcpy(&server, ip_address(argv[2], PORT), sizeof(server));
	if (!strcmp(argv[1], "serve"))
		serve();
	else
		call();
	return 0;
}

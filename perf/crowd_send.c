// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Many processes send to one, all starting at once and sleeping while they wait. For each sender
 * that finishes, the receiver prints how many messages it has had in all, and the seconds so far.
 */
#include <stdio.h>
#include <stdlib.h>

#include "clock.h"
#include "tests/blackbox/cm/link.h"

#define PORT	    7004
#define MAX_SENDERS 64

struct peer {
	struct rdma_cm_id *id;
	struct ibv_mr *buffer;
	long received;
};

static long num_senders, size, count;
static struct ibv_cq *cq;

static struct ibv_wc await_completion(void)
{
	struct ibv_wc wc;
	void *context;
	int found;

	while (!(found = ibv_poll_cq(cq, 1, &wc))) {
		MUST(ibv_req_notify_cq(cq, 0));
		found = ibv_poll_cq(cq, 1, &wc);
		if (found)
			break;
		MUST(ibv_get_cq_event(cq->channel, &cq, &context));
		ibv_ack_cq_events(cq, 1);
	}
	if (found < 0 || wc.status)
		errx(1, "a request failed: %s", found < 0 ? "no CQ" : ibv_wc_status_str(wc.status));
	return wc;
}

static struct ibv_sge whole(const struct ibv_mr *buffer)
{
	return (struct ibv_sge){ (uintptr_t)buffer->addr, buffer->length, buffer->lkey };
}

static void equip(struct peer *peer, long receives)
{
	struct ibv_qp_init_attr attr = { .cap = { count, count, 1, 1 }, .qp_type = IBV_QPT_RC };
	struct ibv_recv_wr *bad, wr = { .wr_id = (uintptr_t)peer, .num_sge = 1 };
	struct ibv_context *device = peer->id->verbs;
	struct ibv_sge sge;

	if (!cq)
		cq = ibv_create_cq(device, (int)(num_senders * (count + 1)), NULL,
				   ibv_create_comp_channel(device), 0);
	attr.send_cq = cq;
	attr.recv_cq = cq;
	MUST(!cq || rdma_create_qp(peer->id, NULL, &attr));
	peer->buffer = ibv_reg_mr(peer->id->pd, calloc(1, size), size, IBV_ACCESS_LOCAL_WRITE);
	MUST(!peer->buffer);
	sge = whole(peer->buffer);
	wr.sg_list = &sge;
	while (receives--)
		MUST(ibv_post_recv(peer->id->qp, &wr, &bad));
}

static uint8_t byte_at(long offset)
{
	return 1 + offset % 251;
}

static void send_all(const char *server)
{
	struct rdma_event_channel *channel = open_channel();
	struct peer peer = { .id = new_id(channel, RDMA_PS_TCP) };
	struct ibv_sge sge;
	struct ibv_send_wr *bad, wr = { .opcode = IBV_WR_SEND, .sg_list = &sge, .num_sge = 1 };

	resolve(peer.id, ip_address(server, PORT));
	equip(&peer, 1);
	sge = whole(peer.buffer);
	for (long i = 0; i < size; i++)
		((uint8_t *)peer.buffer->addr)[i] = byte_at(i);
	MUST(rdma_connect(peer.id, NULL));
	await_event(channel, RDMA_CM_EVENT_ESTABLISHED);
	await_completion();
	for (long i = 1; i <= count; i++) {
		wr.send_flags = i == count ? IBV_SEND_SIGNALED : 0;
		MUST(ibv_post_send(peer.id->qp, &wr, &bad));
	}
	await_completion();
}

static void gather(struct rdma_event_channel *channel, struct peer *peers)
{
	for (long accepted = 0, established = 0; established < num_senders;) {
		struct rdma_cm_event event = next_event(channel).event;

		if (event.event == RDMA_CM_EVENT_ESTABLISHED) {
			established++;
		} else if (event.event == RDMA_CM_EVENT_CONNECT_REQUEST && accepted < num_senders) {
			peers[accepted].id = event.id;
			equip(&peers[accepted++], count);
			MUST(rdma_accept(event.id, NULL));
		} else {
			errx(1, "unexpected %s", rdma_event_str(event.event));
		}
	}
}

static void receive_all(void)
{
	struct rdma_event_channel *channel = open_channel();
	struct ibv_send_wr *bad, go = { .opcode = IBV_WR_SEND };
	static struct peer peers[MAX_SENDERS];
	double start;

	listen_at(channel, RDMA_PS_TCP, ip_address("0.0.0.0", PORT), MAX_SENDERS);
	gather(channel, peers);
	start = seconds();
	for (long i = 0; i < num_senders; i++)
		MUST(ibv_post_send(peers[i].id->qp, &go, &bad));
	for (long total = 1; total <= num_senders * count; total++) {
		struct peer *peer = (struct peer *)(uintptr_t)await_completion().wr_id;

		if (++peer->received == count)
			printf("%ld %f\n", total, seconds() - start);
	}
	for (long i = 0; i < num_senders * size; i++)
		if (((uint8_t *)peers[i / size].buffer->addr)[i % size] != byte_at(i % size))
			errx(1, "byte %ld from sender %ld is wrong", i % size, i / size);
	/* A sender may yet have to ask whether its last message arrived. */
	for (long i = 0; i < num_senders; i++)
		await_event(channel, RDMA_CM_EVENT_DISCONNECTED);
}

int main(int argc, char **argv)
{
	if (argc == 4 || argc == 5) {
		num_senders = strtol(argv[1], NULL, 0);
		size = strtol(argv[2], NULL, 0);
		count = strtol(argv[3], NULL, 0);
	}
	if (num_senders < 1 || num_senders > MAX_SENDERS || size < 1 || count < 1)
		errx(2, "usage: crowd-send SENDERS BYTES COUNT [RECEIVER]");
	if (argc == 5)
		send_all(argv[4]);
	else
		receive_all();
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * One long transfer, between buffers that are not registered.
 *
 *   example-long receive ADDRESS PORT MEBIBYTES
 *   example-long send ADDRESS PORT MEBIBYTES
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/link.h"

static void receive(struct rdma_cm_id *listener, const struct stpdv_long_wr *wr)
{
	const uint64_t *words = (const uint64_t *)(uintptr_t)wr->addr;
	struct rdma_cm_id *id = link_from_client(listener);
	struct rdma_cm_event *event;
	struct ibv_wc wc;
	uint64_t length;

	must(stpdv_post_long_recv(id->qp, wr, sizeof(*wr)), "stpdv_post_long_recv");
	must(rdma_accept(id, NULL), "rdma_accept");
	wc = link_await(id->recv_cq);
	length = STPDV_LONG_LENGTH(wc.byte_len, wc.imm_data);
	for (uint64_t i = 0; i < length / sizeof(*words); i++)
		if (words[i] != i)
			errx(1, "word %" PRIu64 " is wrong", i);
	printf("received %" PRIu64 " bytes\n", length);

	/* The sender may have to ask again how the transfer ended, so it hangs up first. */
	must(rdma_get_cm_event(id->channel, &event), "rdma_get_cm_event");
	rdma_ack_cm_event(event);
	rdma_destroy_ep(id);
	rdma_destroy_ep(listener);
}

static void send_to(struct rdma_cm_id *id, const struct stpdv_long_wr *wr)
{
	uint64_t *words = (uint64_t *)(uintptr_t)wr->addr;
	struct stpdv_long_progress progress;

	for (uint64_t i = 0; i < wr->length / sizeof(*words); i++)
		words[i] = i;
	must(rdma_connect(id, NULL), "rdma_connect");
	must(stpdv_post_long_send(id->qp, wr, sizeof(*wr)), "stpdv_post_long_send");
	while (!stpdv_query_long(id->qp, wr->wr_id, &progress, sizeof(progress))) {
		printf("sent %" PRIu64 " of %" PRIu64 " bytes\n", progress.moved, progress.length);
		usleep(100000);
	}
	link_await(id->send_cq);
	link_close(id);
}

int main(int argc, char **argv)
{
	struct stpdv_long_wr wr = { .wr_id = 1 };
	void *buffer;

	if (argc != 5 || (strcmp(argv[1], "send") != 0 && strcmp(argv[1], "receive") != 0))
		errx(2, "usage: example-long send|receive ADDRESS PORT MEBIBYTES");
	wr.length = strtoull(argv[4], NULL, 10) << 20;
	buffer = malloc(wr.length);
	if (!buffer)
		err(1, "%s MiB", argv[4]);
	wr.addr = (uintptr_t)buffer;
	if (!strcmp(argv[1], "send"))
		send_to(link_to_server(argv[2], argv[3]), &wr);
	else
		receive(link_listen(argv[2], argv[3]), &wr);
	free(buffer);
	return 0;
}

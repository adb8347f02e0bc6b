// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * usage: thread-rate THREADS [SERVER]
 * Each thread streams 8-byte WRITEs on a connection of its own, and all share one context. The
 * client prints millions of messages a second.
 */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "examples/lib/link.h"
#include "libstp/os/clock.h"

#define PORT	     "7004"
#define MOST_THREADS 16
#define MESSAGES     2000000
#define BURST	     (LINK_DEPTH / 2)

struct stream {
	pthread_t thread;
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	struct ibv_sge target;
	uint64_t word;
	long bursts;
};

static void post_burst(struct stream *stream)
{
	struct ibv_sge sge = { (uintptr_t)&stream->word, sizeof(stream->word), stream->mr->lkey };
	struct ibv_send_wr *bad,
		request = { .sg_list = &sge,
			    .num_sge = 1,
			    .opcode = IBV_WR_RDMA_WRITE,
			    .wr.rdma = { stream->target.addr, stream->target.lkey } };

	for (int i = 1; i <= BURST; i++) {
		request.send_flags = i == BURST ? IBV_SEND_SIGNALED : 0;
		must(ibv_post_send(stream->id->qp, &request, &bad), "ibv_post_send");
	}
}

static void *run(void *argument)
{
	struct stream *stream = argument;
	struct ibv_wc wc;

	post_burst(stream);
	for (long left = stream->bursts; left--;) {
		if (left)
			post_burst(stream);
		while (!ibv_poll_cq(stream->id->send_cq, 1, &wc))
			;
		if (wc.status)
			errx(1, "a WRITE failed: %s", ibv_wc_status_str(wc.status));
	}
	return NULL;
}

static void adopt(struct stream *stream, struct rdma_cm_id *id)
{
	stream->id = id;
	stream->mr = ibv_reg_mr(id->pd, &stream->word, sizeof(stream->word),
				IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	if (!stream->mr)
		err(1, "ibv_reg_mr");
	stream->target = (struct ibv_sge){ (uintptr_t)&stream->word, 0, stream->mr->rkey };
}

static void serve(struct stream *streams, long count)
{
	struct rdma_cm_id *listener = link_listen("::", PORT);
	struct rdma_cm_event *farewell;

	for (long i = 0; i < count; i++) {
		adopt(&streams[i], link_from_client(listener));
		must(rdma_accept(streams[i].id,
				 &(struct rdma_conn_param){ .private_data = &streams[i].target,
							    .private_data_len =
								    sizeof(struct ibv_sge) }),
		     "rdma_accept");
	}
	must(rdma_get_cm_event(streams[0].id->channel, &farewell), "rdma_get_cm_event");
}

static void call(struct stream *streams, long count, const char *server)
{
	u64 start;

	for (long i = 0; i < count; i++) {
		adopt(&streams[i], link_to_server(server, PORT));
		must(rdma_connect(streams[i].id, NULL), "rdma_connect");
		memcpy(&streams[i].target, streams[i].id->event->param.conn.private_data,
		       sizeof(struct ibv_sge));
		streams[i].bursts = MESSAGES / BURST / count;
	}
	start = stp_now();
	for (long i = 0; i < count; i++)
		must(pthread_create(&streams[i].thread, NULL, run, &streams[i]), "pthread_create");
	for (long i = 0; i < count; i++)
		must(pthread_join(streams[i].thread, NULL), "pthread_join");
	printf("%.3f\n", MESSAGES * 1e3 / (double)(stp_now() - start));
	link_close(streams[0].id);
}

int main(int argc, char **argv)
{
	static struct stream streams[MOST_THREADS];
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	if (count < 1 || count > MOST_THREADS)
		errx(2, "usage: thread-rate THREADS [SERVER]");
	link_signal_all = false;
	if (argc > 2)
		call(streams, count, argv[2]);
	else
		serve(streams, count);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * WRITEs into a peer's persistent region, each side having opened the other's. The client prints
 * GB/s for `stream`, and for `pingpong` the median half round trip in microseconds.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "examples/lib/link.h"

#define PORT	       "7003"
#define SIGNAL_EVERY   4
#define TRIPS_A_SAMPLE 64 /* a trip is not much longer than a reading of the clock */

static struct rdma_cm_id *id;
static struct stpdv_region *own, *source;
static struct stpdv_remote_region remote;
static size_t size;
static struct ibv_sge sge;
static struct ibv_send_wr request = { .opcode = IBV_WR_RDMA_WRITE, .sg_list = &sge, .num_sge = 1 };

static double nanoseconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void await_completion(void)
{
	struct ibv_wc wc;
	int count;

	while (!(count = ibv_poll_cq(id->send_cq, 1, &wc)))
		;
	if (count < 0 || wc.status)
		errx(1, "a WRITE failed");
}

static uint64_t *last_word(const struct stpdv_region *region)
{
	return (uint64_t *)((char *)region->addr + size) - 1;
}

/* The message ends with its number. */
static void write_message(uint64_t number, bool is_last)
{
	struct ibv_send_wr *bad;

	*last_word(source) = number;
	request.send_flags = is_last || !(number % SIGNAL_EVERY) ? IBV_SEND_SIGNALED : 0;
	must(ibv_post_send(id->qp, &request, &bad), "ibv_post_send");
	if (request.send_flags)
		await_completion();
}

static void await_message(uint64_t number)
{
	while (__atomic_load_n(last_word(own), __ATOMIC_ACQUIRE) != number)
		;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double time_round_trips(uint64_t count)
{
	size_t num_samples = count / TRIPS_A_SAMPLE;
	double *samples = calloc(num_samples, sizeof(*samples)), median;
	uint64_t number = 0;

	if (!samples)
		err(1, "calloc");
	for (size_t i = 0; i < num_samples; i++) {
		double start = nanoseconds_now();

		for (int trip = 0; trip < TRIPS_A_SAMPLE; trip++) {
			write_message(++number, false);
			await_message(number);
		}
		samples[i] = nanoseconds_now() - start;
	}
	qsort(samples, num_samples, sizeof(*samples), compare);
	median = samples[num_samples / 2];
	free(samples);
	return median / TRIPS_A_SAMPLE / 2 / 1000;
}

static void answer_round_trips(uint64_t count)
{
	for (uint64_t number = 1; number <= count - count % TRIPS_A_SAMPLE; number++) {
		await_message(number);
		write_message(number, false);
	}
}

/* The first message is not timed, since it takes the page faults of a new mapping. */
static double time_stream(uint64_t count)
{
	double start;

	write_message(0, true);
	start = nanoseconds_now();
	for (uint64_t number = 1; number <= count; number++)
		write_message(number, number == count);
	return (double)(size * count) / (nanoseconds_now() - start);
}

static struct stpdv_region *create_region(const char *name, int filling)
{
	struct stpdv_region_init_attr attr = { .name = name,
					       .length = size,
					       .access = IBV_ACCESS_REMOTE_WRITE };
	struct stpdv_region *region = stpdv_create_region(id->pd, &attr, sizeof(attr));

	if (!region)
		err(1, "stpdv_create_region");
	memset(region->addr, filling, size);
	return region;
}

/* Each side sleeps until the other is here too. */
static void meet(void)
{
	struct ibv_send_wr *bad, wr = { .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED };

	must(ibv_post_send(id->qp, &wr, &bad), "ibv_post_send");
	link_await(id->send_cq);
	link_await(id->recv_cq);
}

static void connect_peers(const char *server)
{
	struct ibv_recv_wr *bad, second = { 0 }, first = { .next = &second };

	link_signal_all = false;
	id = server ? link_to_server(server, PORT) : link_from_client(link_listen("0.0.0.0", PORT));
	own = create_region("target", 0);
	source = create_region("source", 1);
	must(ibv_post_recv(id->qp, &first, &bad), "ibv_post_recv");
	must(server ? rdma_connect(id, NULL) : rdma_accept(id, NULL), "connecting");
	must(stpdv_open_region(id->qp, "target", 10000, &remote, sizeof(remote)), "opening");
	sge = (struct ibv_sge){ (uintptr_t)source->addr, size, source->lkey };
	request.wr.rdma.remote_addr = remote.addr;
	request.wr.rdma.rkey = remote.rkey;
}

int main(int argc, char **argv)
{
	uint64_t count = argc > 3 ? strtoull(argv[3], NULL, 10) : 0;
	const char *server = argc > 4 ? argv[4] : NULL;
	bool streams = count && !strcmp(argv[1], "stream");

	size = count ? strtoul(argv[2], NULL, 10) : 0;
	if (count < TRIPS_A_SAMPLE || !size || size % sizeof(uint64_t) ||
	    (!streams && strcmp(argv[1], "pingpong") != 0))
		errx(2, "usage: region-speed stream|pingpong BYTES COUNT [SERVER]");
	connect_peers(server);
	meet();
	if (server)
		printf("%f\n", streams ? time_stream(count) : time_round_trips(count));
	else if (!streams)
		answer_round_trips(count);
	meet();
	if (!server && (memcmp(own->addr, source->addr, size - sizeof(uint64_t)) != 0 ||
			*last_word(own) != count - (streams ? 0 : count % TRIPS_A_SAMPLE)))
		errx(1, "the last message did not arrive whole");
	return 0;
}

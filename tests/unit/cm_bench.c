// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cm_bench.h"

#include <stdlib.h>
#include <string.h>

#include "libstp/engine/verbs/host.h"
#include "unit.h"

#define MAX_IN_FLIGHT 1024
#define LATENCY	      (10 * STP_USEC)

struct bench bench;

static struct flight {
	u64 arrival;
	struct host *to;
	u8 mad[STP_MAD_SIZE];
} flights[MAX_IN_FLIGHT];
static u32 num_flights, num_allocations;
static unsigned int random_state;

void *stp_host_alloc(size_t size)
{
	if (!bench.allocations_left)
		return NULL;
	bench.allocations_left--;
	num_allocations++;
	return calloc(1, size);
}

void stp_host_free(void *memory)
{
	num_allocations -= !!memory;
	free(memory);
}

u32 bench_random(u32 bound)
{
	return bound ? rand_r(&random_state) % bound : 0;
}

static void send_mad(struct stp_cm *cm, const struct stp_cm_ends *ends, const u8 mad[STP_MAD_SIZE])
{
	struct host *from = stp_container_of(cm, struct host, cm);

	assert_memory_equal(ends, &from->ends, sizeof(*ends));
	from->num_sent++;
	memcpy(from->last_sent, mad, STP_MAD_SIZE);
	if (bench_random(100) < bench.loss_percent)
		return;
	do {
		assert_in_range(num_flights, 0, MAX_IN_FLIGHT - 1);
		flights[num_flights].arrival = bench.now + LATENCY + bench_random(bench.jitter);
		flights[num_flights].to = from == &bench.client ? &bench.server : &bench.client;
		memcpy(flights[num_flights++].mad, mad, STP_MAD_SIZE);
	} while (bench_random(100) < bench.repeat_percent);
}

static int take_request(struct stp_cm_connection *connection, const struct stp_cm_message *message)
{
	struct host *host = stp_container_of(connection->cm, struct host, cm);

	if (host->verdict)
		return host->verdict;
	assert_in_range(host->num_requests, 0, MAX_PARTIES - 1);
	connection->owner = &host->requests[host->num_requests];
	host->requests[host->num_requests++] = (struct party){ connection, .message = *message };
	return 0;
}

static void note_event(struct stp_cm_connection *connection, enum stp_cm_event event,
		       const struct stp_cm_message *message)
{
	struct party *party = connection->owner;
	size_t count = strlen(party->events);

	assert_in_range(count, 0, sizeof(party->events) - 2);
	party->events[count] = EVENT_LETTERS[event];
	if (message)
		party->message = *message;
}

static void count(enum stp_counter counter, u64 n)
{
	bench.counters[counter] += n;
}

void bench_start(u32 seed)
{
	static const struct stp_cm_ops ops = { send_mad, take_request, note_event, count, NULL };
	const struct stp_gid client = { { [10] = 0xff, 0xff, 10, 0, 0, 1 } };
	const struct stp_gid server = { { [10] = 0xff, 0xff, 10, 0, 0, 2 } };

	memset(&bench, 0, sizeof(bench));
	random_state = seed;
	bench.allocations_left = UINT32_MAX;
	bench.client.ends = (struct stp_cm_ends){ .local = client, .remote = server };
	bench.server.ends = (struct stp_cm_ends){ .local = server, .remote = client };

	/* The same IDs on both sides, which also wrap past zero. */
	stp_cm_init(&bench.client.cm, &ops, 1, UINT32_MAX - 3);
	stp_cm_init(&bench.server.cm, &ops, 2, UINT32_MAX - 3);
	bench_run(STP_SEC);
}

static u64 next_moment(void)
{
	u64 moment = stp_min(stp_cm_deadline(&bench.client.cm), stp_cm_deadline(&bench.server.cm));

	for (u32 i = 0; i < num_flights; i++)
		moment = stp_min(moment, flights[i].arrival);
	return moment;
}

static void advance_to(u64 moment)
{
	bench.now = moment;
	bench.client.cm.now = moment;
	bench.server.cm.now = moment;
	for (u32 i = 0; i < num_flights;) {
		struct flight flight = flights[i];

		if (flight.arrival > moment) {
			i++;
			continue;
		}
		memmove(flights + i, flights + i + 1, (--num_flights - i) * sizeof(flight));
		stp_cm_receive(&flight.to->cm, &flight.to->ends, flight.mad);
	}
	stp_cm_expire(&bench.client.cm);
	stp_cm_expire(&bench.server.cm);
}

void bench_run(u64 duration)
{
	u64 end = bench.now + duration;

	while (bench.now < end)
		advance_to(stp_min(next_moment(), end));
}

void bench_finish(void)
{
	bench_run(200 * STP_SEC);
	assert_true(next_moment() == STP_NEVER);
	assert_int_equal(bench.client.cm.num_connections + bench.server.cm.num_connections, 0);
	assert_int_equal(bench.client.cm.num_orphans + bench.server.cm.num_orphans, 0);
	stp_cm_destroy(&bench.client.cm);
	stp_cm_destroy(&bench.server.cm);
	assert_int_equal(num_allocations, 0);
}

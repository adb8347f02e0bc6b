// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A ping-pong, or one READ after another. The clock is read while a message is on its way. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "perf.h"

static void await_message(struct session *session, uint64_t number)
{
	if (session->options.operation == WRITE)
		message_await_last_byte(session, number);
	else
		receive_await(session);
	if (session->options.checks)
		message_check(session, number);
}

static void offer(struct session *session, uint64_t number)
{
	if (session->options.operation != WRITE && number <= session->options.count)
		message_offer(session, session->lanes, number);
}

static void bounce(struct session *session, double *times)
{
	uint64_t last = session->options.count;

	offer(session, 0);
	meet(session);
	for (uint64_t number = 0; number <= last; number++) {
		if (!session->is_client)
			await_message(session, number);
		offer(session, number + 1);
		message_fill(session, number);
		message_post(session, session->lanes, number, number == last);
		times[number] = seconds_now();
		if (session->lanes->sends > session->depth / 2)
			sends_reap(session);
		if (session->is_client)
			await_message(session, number);
	}
}

/* Each slot keeps its first message. */
static void fetch(struct session *session, double *times)
{
	for (uint32_t slot = 0; slot < session->slots; slot++)
		message_fill(session, slot);
	meet(session);
	for (uint64_t number = 0; session->is_client && number <= session->options.count;
	     number++) {
		uint64_t slot = number % session->slots;

		session->target[(slot + 1) * session->options.size - 1] = 0;
		message_post(session, session->lanes, slot, true);
		times[number] = seconds_now();
		sends_drain(session);
		message_check(session, slot);
	}
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

void sort_times(double *times, uint64_t count)
{
	qsort(times, count, sizeof(*times), compare);
}

void run_latency(struct session *session)
{
	const struct options *options = &session->options;
	double *times = calloc(options->count + 1, sizeof(*times));
	double to_microseconds = options->operation == READ ? 1e6 : 1e6 / 2;

	if (!times)
		err(1, "calloc");
	(options->operation == READ ? fetch : bounce)(session, times);
	sends_drain(session);
	for (uint64_t i = 0; i < options->count; i++)
		times[i] = (times[i + 1] - times[i]) * to_microseconds;
	sort_times(times, options->count);
	if (session->is_client)
		printf("%12s %12s %10s %10s\n%12llu %12llu %10.3f %10.3f\n", "bytes", "messages",
		       "median us", "p99 us", (unsigned long long)options->size,
		       (unsigned long long)options->count, times[options->count / 2],
		       times[options->count * 99 / 100]);
	free(times);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The client streams messages, in rounds. With --check a round fills each slot once. */
#include <stdio.h>

#include "perf.h"

struct round {
	uint64_t first, end;
};

static bool takes_receives(const struct session *session)
{
	return session->options.operation == SEND || session->options.operation == LONG;
}

/* Without --check all of a round's messages are alike, and count as its last. */
static void for_each_slot(struct session *session, struct round round,
			  void (*act)(const struct session *session, uint64_t number))
{
	for (uint64_t n = session->options.checks ? round.first : round.end - 1; n < round.end; n++)
		act(session, n);
}

static void offer_more(struct session *session, struct lane *lane, uint64_t end)
{
	for (; lane->next_receive < end && lane->receives < session->depth;
	     lane->next_receive += session->options.num_qps)
		message_offer(session, lane, lane->next_receive);
}

static void post_all(struct session *session, struct round round)
{
	uint32_t num_qps = session->options.num_qps, turn = round.first % num_qps;

	for (uint64_t number = round.first; number < round.end; number++) {
		message_post(session, &session->lanes[turn], number, round.end - number <= num_qps);
		turn = turn + 1 == num_qps ? 0 : turn + 1;
	}
	sends_drain(session);
}

/* Returns the client's seconds. */
static double run_round(struct session *session, struct round round)
{
	bool has_source = session->is_client == (session->options.operation != READ);
	bool receives = !session->is_client && takes_receives(session);
	double seconds;

	if (has_source)
		for_each_slot(session, round, message_fill);
	for (uint32_t i = 0; receives && i < session->options.num_qps; i++)
		offer_more(session, &session->lanes[i], round.end);
	meet(session);
	seconds = seconds_now();
	if (session->is_client)
		post_all(session, round);
	for (uint64_t number = round.first; receives && number < round.end; number++)
		offer_more(session, receive_await(session), round.end);
	seconds = seconds_now() - seconds;
	meet(session);
	if (!has_source)
		for_each_slot(session, round, message_check);
	return seconds;
}

void run_stream(struct session *session)
{
	const struct options *options = &session->options;
	uint64_t step = options->checks ? session->slots : options->count;
	double seconds = 0;

	for (uint32_t i = 0; i < options->num_qps; i++)
		session->lanes[i].next_receive = i;
	/* The first message is not timed, since it takes the page faults of a new mapping. */
	run_round(session, (struct round){ 0, 1 });
	for (uint64_t first = 1; first <= options->count; first += step) {
		uint64_t left = options->count + 1 - first;

		seconds += run_round(session,
				     (struct round){ first, first + (left < step ? left : step) });
	}
	if (session->is_client)
		printf("%12s %12s %10s %10s\n%12llu %12llu %10.3f %10.4f\n", "bytes", "messages",
		       "GB/s", "Mmsg/s", (unsigned long long)options->size,
		       (unsigned long long)options->count,
		       (double)options->size * (double)options->count / seconds / 1e9,
		       (double)options->count / seconds / 1e6);
}

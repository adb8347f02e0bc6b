// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The CM's state machine, against another of itself in virtual time. */
#include <string.h>

#include "cm_bench.h"
#include "unit.h"

#define MOMENT	   STP_MSEC
#define CLIENT_QPN 0x111
#define SERVER_QPN 0x222
#define NUM_SEEDS  200
#define NUM_PAIRS  8

static struct party client;
static struct party *const server = bench.server.requests;

static void connect_party(struct party *party, enum stp_cm_kind kind, u64 service_id)
{
	const struct stp_cm_message request = {
		.kind = kind, .service_id = service_id, .offer.qpn = CLIENT_QPN, .path.mtu = 3
	};

	*party = (struct party){};
	party->connection = stp_cm_connect(&bench.client.cm, &bench.client.ends, &request, party);
}

static void ask(enum stp_cm_kind kind)
{
	connect_party(&client, kind, 1);
	bench_run(MOMENT);
}

static int accept_party(struct party *party)
{
	return stp_cm_accept(party->connection, &(struct stp_cm_offer){ .qpn = SERVER_QPN }, "yes",
			     4);
}

static void reply(void)
{
	ask(STP_CM_REQ);
	assert_int_equal(accept_party(server), 0);
	bench_run(MOMENT);
}

static void establish(void)
{
	reply();
	assert_int_equal(stp_cm_confirm(client.connection), 0);
	bench_run(MOMENT);
}

static void release(struct party *party)
{
	if (party->connection)
		stp_cm_release(party->connection);
	party->connection = NULL;
}

static void release_requests(void)
{
	for (u32 i = 0; i < bench.server.num_requests; i++)
		release(&bench.server.requests[i]);
	bench.server.verdict = STP_CM_REJ_INVALID_SERVICE_ID;
}

static int set_up(void **state)
{
	(void)state;
	bench_start(1);
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	release(&client);
	release_requests();
	bench_finish();
	return 0;
}

static void assert_events(const char *of_client, const char *of_server)
{
	assert_string_equal(client.events, of_client);
	assert_string_equal(server->events, of_server);
}

TEST(a_whole_connection_takes_five_messages)
{
	establish();
	assert_string_equal((const char *)client.message.private_data, "yes");
	assert_int_equal(client.connection->theirs.qpn, SERVER_QPN);
	assert_int_equal(server->connection->theirs.qpn, CLIENT_QPN);
	assert_true(stp_cm_deadline(&bench.client.cm) == STP_NEVER);
	stp_cm_disconnect(client.connection);
	bench_run(MOMENT);
	assert_events("P", "ED");
	stp_cm_disconnect(server->connection);
	bench_run(STP_CM_TIME_WAIT + MOMENT);
	assert_events("PDW", "EDW");
	assert_int_equal(bench.client.num_sent + bench.server.num_sent, 5);
}

TEST(both_may_disconnect_at_once)
{
	establish();
	stp_cm_disconnect(client.connection);
	stp_cm_disconnect(server->connection);
	bench_run(MOMENT);
	assert_events("PD", "ED");
}

TEST(silence_ends_a_request_on_time)
{
	bench.loss_percent = 100;
	ask(STP_CM_REQ);
	bench_run(STP_CM_TIMEOUT - 2 * MOMENT);
	assert_events("", "");
	bench_run(MOMENT);
	assert_events("T", "");
	assert_in_range(bench.client.num_sent, 16, 28);
}

TEST(silence_ends_a_reply_and_a_disconnection)
{
	reply();
	bench.loss_percent = 100;
	stp_cm_confirm(client.connection);
	stp_cm_disconnect(client.connection);
	bench_run(STP_CM_TIMEOUT + STP_CM_TIME_WAIT);
	assert_events("PtW", "TW");
}

TEST(an_mra_buys_a_slow_side_time)
{
	ask(STP_CM_REQ);
	bench_run(3 * STP_CM_TIMEOUT);
	assert_int_equal(accept_party(server), 0);
	bench_run(3 * STP_CM_TIMEOUT);
	assert_int_equal(stp_cm_confirm(client.connection), 0);
	bench_run(MOMENT);
	assert_events("P", "E");
	assert_int_equal(bench.server.num_requests, 1);
}

TEST(an_mra_does_not_buy_for_ever)
{
	ask(STP_CM_REQ);
	bench_run(STP_CM_TIMEOUT + STP_CM_TIME(STP_CM_SERVICE_TIMEOUT));
	assert_events("T", "J");
	assert_int_equal(server->message.status, STP_CM_REJ_TIMEOUT);
}

TEST(a_lost_rtu_is_sent_again)
{
	reply();
	bench.loss_percent = 100;
	stp_cm_confirm(client.connection);
	bench.loss_percent = 0;
	bench_run(100 * STP_MSEC);
	assert_events("P", "E");
}

TEST(a_dreq_stands_for_a_lost_rtu)
{
	reply();
	bench.loss_percent = 100;
	stp_cm_confirm(client.connection);
	bench.loss_percent = 0;
	release(&client);
	bench_run(MOMENT);
	assert_events("P", "ED");
}

TEST(a_lost_rejection_is_repeated_after_its_owner_has_gone)
{
	ask(STP_CM_REQ);
	bench.loss_percent = 100;
	assert_int_equal(stp_cm_reject(server->connection, STP_CM_REJ_CONSUMER, "no", 3), 0);
	release(server);
	bench.loss_percent = 0;
	bench_run(100 * STP_MSEC);
	assert_events("J", "");
	assert_string_equal((const char *)client.message.private_data, "no");
	assert_int_equal(bench.server.num_requests, 1);
}

TEST(a_dropped_request_is_taken_later)
{
	bench.server.verdict = -ENOBUFS;
	ask(STP_CM_REQ);
	assert_int_equal(bench.counters[STP_CTR_CM_BACKLOG_DROPS], 1);
	assert_int_equal(bench.server.cm.num_connections, 0);
	bench.server.verdict = 0;
	bench_run(100 * STP_MSEC);
	assert_int_equal(bench.server.num_requests, 1);
}

TEST(a_bounce_is_a_rejection)
{
	bench.loss_percent = 100;
	ask(STP_CM_REQ);
	stp_cm_bounce(&bench.client.cm, &bench.client.ends, bench.client.last_sent);
	assert_events("J", "");
	assert_int_equal(client.message.status, STP_CM_REJ_INVALID_SERVICE_ID);
}

TEST(only_the_peer_can_disconnect)
{
	struct stp_cm_ends proper = bench.server.ends;

	establish();
	bench.loss_percent = 100;
	stp_cm_disconnect(client.connection);
	bench.server.ends.remote.raw[15]++;
	stp_cm_receive(&bench.server.cm, &bench.server.ends, bench.client.last_sent);
	bench.server.ends = proper;
	assert_events("P", "E");
}

TEST(a_lost_sidr_reply_is_repeated)
{
	ask(STP_CM_SIDR_REQ);
	bench.loss_percent = 100;
	assert_int_equal(accept_party(server), 0);
	bench.loss_percent = 0;
	bench_run(STP_CM_TIMEOUT);
	assert_events("P", "");
	assert_int_equal(client.message.offer.qpn, SERVER_QPN);
	assert_int_equal(bench.server.num_requests, 1);
}

TEST(a_request_survives_a_want_of_memory)
{
	bench.allocations_left = 0;
	ask(STP_CM_REQ);
	assert_null(client.connection);
	bench.allocations_left = 2;
	ask(STP_CM_REQ);
	assert_int_equal(bench.server.num_requests, 0);
	bench.allocations_left = 2;
	bench_run(100 * STP_MSEC);
	assert_int_equal(bench.server.num_requests, 1);
}

TEST(orphans_are_bounded)
{
	bench.loss_percent = 100;
	for (u32 i = 0; i < STP_CM_MAX_ORPHANS + 10; i++) {
		connect_party(&client, STP_CM_REQ, 1);
		release(&client);
	}
	assert_int_equal(bench.client.cm.num_connections, STP_CM_MAX_ORPHANS);
}

TEST(damaged_messages_leak_nothing)
{
	establish();
	bench.server.verdict = STP_CM_REJ_INVALID_SERVICE_ID;
	bench.loss_percent = 100;
	for (u32 i = 0; i < 100000; i++) {
		u8 mad[STP_MAD_SIZE];

		memcpy(mad, bench.client.last_sent, sizeof(mad));
		mad[17] = STP_CM_REQ + bench_random(10);
		mad[bench_random(80)] = bench_random(256);
		stp_cm_receive(&bench.server.cm, &bench.server.ends, mad);
	}
	assert_true(bench.counters[STP_CTR_RX_MALFORMED] > 10000);
	assert_int_equal(bench.server.cm.num_connections, 1);
}

/* Takes whichever step is open to it, after a random while. */
static void act(struct party *party, bool hangs_up)
{
	enum stp_cm_state state = party->connection->state;

	if (bench_random(4))
		return;
	if (state == STP_CM_REQ_RECEIVED)
		assert_int_equal(accept_party(party), 0);
	else if (state == STP_CM_REP_RECEIVED)
		assert_int_equal(stp_cm_confirm(party->connection), 0);
	else if (hangs_up || state == STP_CM_DREQ_RECEIVED)
		stp_cm_disconnect(party->connection);
}

/* The service ID says who hangs up: the client, the server or both. */
static void run_pairs(void)
{
	struct party clients[NUM_PAIRS];

	for (u32 i = 0; i < NUM_PAIRS; i++)
		connect_party(&clients[i], STP_CM_REQ, i % 3 + 1);
	for (u32 step = 0; step < 1000; step++) {
		for (u32 i = 0; i < NUM_PAIRS; i++)
			act(&clients[i], clients[i].connection->service_id & 1);
		for (u32 i = 0; i < bench.server.num_requests; i++)
			act(&server[i], server[i].connection->service_id & 2);
		bench_run(40 * STP_MSEC);
	}
	assert_int_equal(bench.server.num_requests, NUM_PAIRS);
	for (u32 i = 0; i < NUM_PAIRS; i++) {
		assert_string_equal(clients[i].events, "PDW");
		assert_string_equal(server[i].events, "EDW");
		release(&clients[i]);
	}
}

TEST(each_event_comes_once_on_a_bad_link)
{
	for (u32 seed = 0; seed < NUM_SEEDS; seed++) {
		tear_down(NULL);
		bench_start(seed);
		bench.loss_percent = 20;
		bench.repeat_percent = 20;
		bench.jitter = 150 * STP_MSEC;
		run_pairs();
	}
}

#define ON_BENCH(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_BENCH(a_whole_connection_takes_five_messages),
		ON_BENCH(both_may_disconnect_at_once),
		ON_BENCH(silence_ends_a_request_on_time),
		ON_BENCH(silence_ends_a_reply_and_a_disconnection),
		ON_BENCH(an_mra_buys_a_slow_side_time),
		ON_BENCH(an_mra_does_not_buy_for_ever),
		ON_BENCH(a_lost_rtu_is_sent_again),
		ON_BENCH(a_dreq_stands_for_a_lost_rtu),
		ON_BENCH(a_lost_rejection_is_repeated_after_its_owner_has_gone),
		ON_BENCH(a_dropped_request_is_taken_later),
		ON_BENCH(a_bounce_is_a_rejection),
		ON_BENCH(only_the_peer_can_disconnect),
		ON_BENCH(a_lost_sidr_reply_is_repeated),
		ON_BENCH(a_request_survives_a_want_of_memory),
		ON_BENCH(orphans_are_bounded),
		ON_BENCH(damaged_messages_leak_nothing),
		ON_BENCH(each_event_comes_once_on_a_bad_link),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

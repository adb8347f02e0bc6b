// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Our CM in each role of the conversations that Linux's had with itself. */
#include <string.h>

#include "capture.h"
#include "cm_bench.h"
#include "libstp/engine/wire/packet.h"
#include "unit.h"

#define MAX_MADS       8
#define AT_TRANSACTION 8

static u8 mads[MAX_MADS][STP_MAD_SIZE];
static struct stp_cm_message messages[MAX_MADS];
static u32 first_request_psn;

/* Returns how many MADs there are. Nothing that our CMs send will arrive. */
static u32 load(const char *path)
{
	struct capture *capture = capture_open(path);
	struct datagram datagram;
	struct stp_packet packet;
	u32 count = 0;

	assert_non_null(capture);
	first_request_psn = 0;
	while (capture_read(capture, &datagram) > 0) {
		assert_true(
			stp_packet_parse(&packet, datagram.data, datagram.size, STP_FRAMING_UDP));
		if (packet.dest_qpn == STP_GSI_QPN) {
			assert_in_range(count, 0, MAX_MADS - 1);
			memcpy(mads[count], packet.bytes, STP_MAD_SIZE);
			assert_true(stp_cm_parse(&messages[count++], packet.bytes));
		} else if (!first_request_psn) {
			first_request_psn = packet.psn;
		}
	}
	capture_close(capture);
	bench_start(1);
	bench.loss_percent = 100;
	return count;
}

static void receive(struct host *host, u32 index)
{
	stp_cm_receive(&host->cm, &host->ends, mads[index]);
}

static void assert_sent(const struct host *host, u32 index)
{
	assert_memory_equal(host->last_sent, mads[index], STP_MAD_SIZE);
}

/* Whoever starts an exchange chooses its transaction ID. */
static void assert_sent_but_for_transaction(struct host *host, u32 index)
{
	stp_put_be(host->last_sent + AT_TRANSACTION, 8, messages[index].transaction);
	assert_sent(host, index);
}

static void impersonate(struct host *host, const struct stp_cm_message *message)
{
	host->cm.next_id = message->sender_id;
	host->cm.guid = message->guid;
}

static void finish(struct party *party)
{
	stp_cm_release(party->connection);
	bench_finish();
}

TEST(every_mad_is_rebuilt_exactly)
{
	static const char *const files[] = {
		CAPTURE_DIR "/cm-rping.pcap",	       CAPTURE_DIR "/cm-reject.pcap",
		CAPTURE_DIR "/cm-sidr-udaddy.pcap",    CAPTURE_DIR "/ipv6-cm-rping.pcap",
		CAPTURE_DIR "/ipv6-cm-reject-28.pcap",
	};
	u32 total = 0;

	for (size_t i = 0; i < STP_ARRAY_SIZE(files); i++) {
		u32 count = load(files[i]);

		for (u32 j = 0; j < count; j++, total++) {
			u8 rebuilt[STP_MAD_SIZE];

			stp_cm_build(&messages[j], rebuilt);
			assert_memory_equal(rebuilt, mads[j], STP_MAD_SIZE);
		}
	}
	assert_int_equal(total, 16);
}

TEST(we_serve_rping_as_linux_did)
{
	struct party *party = bench.server.requests;

	load(CAPTURE_DIR "/cm-rping.pcap");
	impersonate(&bench.server, &messages[1]);
	receive(&bench.server, 0);
	assert_int_equal(party->message.service_id, 0x01060000 + 7174);
	assert_int_equal(party->connection->theirs.qpn, 0x11);
	assert_int_equal(party->connection->path.mtu, 3);
	assert_int_equal(party->connection->path.retry_count, 7);
	assert_int_equal(party->connection->path.ack_timeout, 17);
	assert_int_equal(stp_cm_accept(party->connection, &messages[1].offer, NULL, 0), 0);
	assert_sent(&bench.server, 1);
	receive(&bench.server, 2);
	receive(&bench.server, 3);
	stp_cm_disconnect(party->connection);
	assert_sent(&bench.server, 4);
	assert_string_equal(party->events, "ED");
	finish(party);
}

static void connect_as_linux_did(struct party *party)
{
	impersonate(&bench.client, &messages[0]);
	party->connection =
		stp_cm_connect(&bench.client.cm, &bench.client.ends, &messages[0], party);
}

TEST(we_call_rping_as_linux_did)
{
	struct party party = {};

	load(CAPTURE_DIR "/cm-rping.pcap");
	connect_as_linux_did(&party);
	messages[0].sender_timeout = STP_CM_RESPONSE_TIMEOUT;
	messages[0].receiver_timeout = STP_CM_RESPONSE_TIMEOUT;
	stp_cm_build(&messages[0], mads[0]);
	assert_sent_but_for_transaction(&bench.client, 0);
	receive(&bench.client, 1);
	assert_int_equal(party.connection->theirs.psn, first_request_psn);
	assert_int_equal(stp_cm_confirm(party.connection), 0);
	assert_sent_but_for_transaction(&bench.client, 2);
	stp_cm_disconnect(party.connection);
	assert_sent_but_for_transaction(&bench.client, 3);
	receive(&bench.client, 4);
	assert_string_equal(party.events, "PD");
	finish(&party);
}

TEST(we_reject_and_are_rejected_as_linux_was)
{
	struct party party = {};

	load(CAPTURE_DIR "/cm-reject.pcap");
	bench.server.verdict = STP_CM_REJ_INVALID_SERVICE_ID;
	receive(&bench.server, 0);
	assert_sent(&bench.server, 1);

	connect_as_linux_did(&party);
	receive(&bench.client, 1);
	assert_string_equal(party.events, "J");
	assert_int_equal(party.message.status, 8);
	finish(&party);
}

TEST(we_resolve_a_service_as_linux_did)
{
	struct party party = {}, *server = bench.server.requests;

	load(CAPTURE_DIR "/cm-sidr-udaddy.pcap");
	connect_as_linux_did(&party);
	assert_sent_but_for_transaction(&bench.client, 0);
	receive(&bench.client, 1);
	assert_string_equal(party.events, "P");
	assert_int_equal(party.message.offer.qkey, 0x01234567);

	receive(&bench.server, 0);
	assert_int_equal(stp_cm_accept(server->connection, &messages[1].offer, NULL, 0), 0);
	assert_sent(&bench.server, 1);
	stp_cm_release(server->connection);
	finish(&party);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_mad_is_rebuilt_exactly),
		cmocka_unit_test(we_serve_rping_as_linux_did),
		cmocka_unit_test(we_call_rping_as_linux_did),
		cmocka_unit_test(we_reject_and_are_rejected_as_linux_was),
		cmocka_unit_test(we_resolve_a_service_as_linux_did),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

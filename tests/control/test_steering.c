// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <netinet/in.h>
#include <netinet/udp.h>

#include "fake_context.h"
#include "libstp/engine/wire/hello.h"
#include "libstp/engine/wire/icrc.h"
#include "libstp/engine/wire/stream.h"

#define SOURCE_PORT 50000
#define MAD_AT	    (STP_BTH_SIZE + STP_DETH_SIZE)
#define HELLO_SIZE  (MAD_AT + STP_MAD_SIZE + STP_ICRC_SIZE)

struct hello_packet {
	u8 bytes[HELLO_SIZE];
};

static struct stp_flow flow;

static void use_address(const char *address)
{
	flow = (struct stp_flow){
		gid_of(address), gid_of(address), SOURCE_PORT, STP_ROCE_PORT, 0, 0
	};
}

static int setup(void **state)
{
	use_address("127.0.0.1");
	return fixture_setup(state);
}

static void seal(struct hello_packet *packet, u16 ip_id)
{
	stp_icrc_store(&flow, ip_id, packet->bytes, HELLO_SIZE);
}

/* A Hello for the QP `named`, in a packet to the QP `addressed`. */
static struct hello_packet hello_with(u32 flags, u32 addressed, u32 named)
{
	struct hello_packet packet = { { STP_WIRE_UD | STP_OP_SEND_ONLY, 0, 0xff, 0xff } };

	stp_put_be(packet.bytes + 5, 3, addressed);
	stp_put_be(packet.bytes + STP_BTH_SIZE, 4, STP_GSI_QKEY);
	stp_hello_build(&(struct stp_hello){ .flags = flags, .dest_qpn = named, .cookie = 1 },
			packet.bytes + MAD_AT);
	seal(&packet, 0);
	return packet;
}

/* A host's answer, which stpd passes on. */
static struct hello_packet hello(u32 addressed, u32 named)
{
	return hello_with(STP_HELLO_ALIVE, addressed, named);
}

/* More than one packet leaves as one offloaded batch. */
static void transmit(const void *bytes, size_t size)
{
	struct sockaddr_in6 address = { .sin6_family = AF_INET6, .sin6_port = htons(SOURCE_PORT) };
	int fd = socket(AF_INET6, SOCK_DGRAM, 0);

	memcpy(&address.sin6_addr, &flow.source, sizeof(flow.source));
	assert_return_code(bind(fd, (struct sockaddr *)&address, sizeof(address)), errno);
	assert_return_code(setsockopt(fd, SOL_UDP, UDP_SEGMENT, &(int){ HELLO_SIZE }, sizeof(int)),
			   errno);
	address.sin6_port = htons(STP_ROCE_PORT);
	assert_int_equal(sendto(fd, bytes, size, 0, (struct sockaddr *)&address, sizeof(address)),
			 size);
	close(fd);
}

static void send_to(u32 qpn)
{
	transmit(hello(qpn, 0).bytes, HELLO_SIZE);
}

static void expect_steered(const struct fake_context *context, u32 qpn)
{
	u8 bytes[HELLO_SIZE];

	send_to(qpn);
	assert_true(is_readable(context->udp, TIMEOUT_MS));
	assert_int_equal(recv(context->udp, bytes, sizeof(bytes), 0), HELLO_SIZE);
	assert_int_equal(stp_get_be(bytes + 5, 3), qpn);
}

static void expect_dropped(const void *bytes, size_t size, enum stp_counter reason)
{
	u64 before = total(reason);

	transmit(bytes, size);
	assert_eventually(total(reason) == before + 1);
}

static void expect_unowned(u32 qpn)
{
	expect_dropped(hello(qpn, 0).bytes, HELLO_SIZE, STP_CTR_RX_UNKNOWN_QP);
}

TEST(each_context_gets_the_packets_of_its_block)
{
	struct fake_context contexts[5];

	for (int i = 0; i < 5; i++)
		contexts[i] = fake_open(NULL);
	fake_close(&contexts[0]);
	for (int i = 1; i < 5; i++) {
		use_address("127.0.0.1");
		expect_steered(&contexts[i], contexts[i].qpn);
		use_address("::1");
		expect_steered(&contexts[i], contexts[i].qpn + STP_QPN_BLOCK_SIZE - 1);
	}
	expect_unowned(0);
	expect_unowned(contexts[0].qpn);
	expect_unowned(contexts[4].qpn + STP_QPN_BLOCK_SIZE);
	expect_unowned(STP_MULTICAST_QPN);
	expect_dropped(hello(contexts[1].qpn, 0).bytes, STP_BTH_SIZE - 1, STP_CTR_RX_MALFORMED);
}

TEST(further_blocks_are_steered_until_their_context_goes)
{
	struct fake_context bystander = fake_open(NULL), context = fake_open(NULL);
	struct stp_reply reply;

	for (int i = 1; i < STP_MAX_BLOCKS_PER_CONTEXT; i++) {
		assert_int_equal(call(context.socket, REQUEST(BLOCK), NULL, &reply), 0);
		expect_steered(&context, reply.block << STP_QPN_BLOCK_SHIFT);
	}
	assert_int_equal(call(context.socket, REQUEST(BLOCK), NULL, NULL), -ENOSPC);
	expect_steered(&context, context.qpn);
	expect_steered(&bystander, bystander.qpn);

	fake_close(&context);
	context = fake_open(NULL);
	expect_unowned(reply.block << STP_QPN_BLOCK_SHIFT);
}

TEST(a_socket_is_emptied_before_it_is_lent_again)
{
	struct fake_context first = fake_open(NULL), second;

	for (int i = 0; i < 100; i++)
		send_to(first.qpn);
	fake_close(&first);
	second = fake_open(NULL);
	assert_int_equal(second.qpn, first.qpn);
	assert_eventually(total(STP_CTR_RX_UNKNOWN_QP) == 100);
	assert_false(is_readable(second.udp, 0));
}

TEST(a_call_to_qp1_does_not_wait_for_stpd)
{
	struct fake_context contexts[2] = { fake_open(NULL), fake_open(NULL) };
	u8 bytes[HELLO_SIZE];

	for (int i = 0; i < 2; i++) {
		struct hello_packet call =
			hello_with(STP_HELLO_CRC, STP_GSI_QPN, contexts[i].qpn + 9);

		transmit(call.bytes, HELLO_SIZE);
		assert_true(is_readable(contexts[i].udp, TIMEOUT_MS));
		assert_int_equal(recv(contexts[i].udp, bytes, sizeof(bytes), 0), HELLO_SIZE);
		assert_memory_equal(bytes, call.bytes, HELLO_SIZE);
	}
	expect_dropped(hello_with(0, STP_GSI_QPN, 2).bytes, HELLO_SIZE, STP_CTR_RX_UNKNOWN_QP);
}

TEST(each_answer_of_a_batch_reaches_the_owner_of_its_qp)
{
	struct fake_context contexts[2] = { fake_open(NULL), fake_open(NULL) };
	struct hello_packet batch[2];

	for (int i = 0; i < 2; i++) {
		batch[i] = hello(STP_GSI_QPN, contexts[i].qpn + 9);
		seal(&batch[i], i);
	}
	transmit(batch, sizeof(batch));
	for (int i = 0; i < 2; i++) {
		struct stp_notification notification =
			fake_expect(&contexts[i], STP_NOTIFICATION_MAD, NULL);

		assert_memory_equal(notification.mad, batch[i].bytes + MAD_AT, STP_MAD_SIZE);
		assert_true(stp_gid_equal(&notification.source, &flow.source));
		assert_true(stp_gid_equal(&notification.destination, &flow.destination));
	}
	assert_int_equal(total(STP_CTR_UDP_RX_PACKETS), 2);
	assert_int_equal(total(STP_CTR_UDP_RX_BYTES),
			 2 * (STP_IPV4_SIZE + STP_UDP_SIZE + HELLO_SIZE));
}

TEST(an_answer_to_a_context_that_is_closing_is_no_overrun)
{
	struct fake_context context = fake_open(NULL);

	assert_return_code(shutdown(context.events, SHUT_RD), errno);
	expect_dropped(hello(STP_GSI_QPN, context.qpn).bytes, HELLO_SIZE, STP_CTR_RX_UNKNOWN_QP);
	assert_int_equal(total(STP_CTR_RX_SOCKET_DROPS), 0);
}

/* A block that stpd knows nothing of may be that of a context which has yet to resume. */
TEST(only_a_stream_to_a_context_that_has_gone_is_told_so)
{
	struct fake_context context = fake_open(NULL), gone = fake_open(NULL);
	struct stp_stream_header header = {
		.source_block = context.qpn >> STP_QPN_BLOCK_SHIFT,
		.dest_block = (gone.qpn >> STP_QPN_BLOCK_SHIFT) + 1,
		.connection = 0x12345678,
	};
	u8 bytes[STP_STREAM_OVERHEAD] = {};
	struct stp_notification notification;
	struct stp_hello answer;

	fake_close(&gone);
	stp_stream_header_build(&header, bytes);
	expect_dropped(bytes, sizeof(bytes), STP_CTR_RX_UNKNOWN_QP);
	header.dest_block--;
	stp_stream_header_build(&header, bytes);
	expect_dropped(bytes, sizeof(bytes), STP_CTR_RX_UNKNOWN_QP);
	notification = fake_expect(&context, STP_NOTIFICATION_MAD, NULL);
	assert_true(stp_hello_parse(&answer, notification.mad));
	assert_int_equal(answer.flags, STP_HELLO_ABSENT);
	assert_int_equal(answer.echo, header.connection);
	assert_int_equal(answer.source_qpn >> STP_QPN_BLOCK_SHIFT, header.dest_block);
}

TEST(bad_packets_to_qp1_are_dropped_and_counted)
{
	struct fake_context context = fake_open(NULL);
	struct hello_packet packet = hello(STP_GSI_QPN, context.qpn);

	expect_dropped(packet.bytes, 0, STP_CTR_RX_MALFORMED);
	expect_dropped(packet.bytes, MAD_AT - 1, STP_CTR_RX_MALFORMED);
	packet.bytes[MAD_AT + 1] ^= 1;
	expect_dropped(packet.bytes, HELLO_SIZE, STP_CTR_RX_BAD_ICRC);
	seal(&packet, 0);
	expect_dropped(packet.bytes, HELLO_SIZE, STP_CTR_RX_UNEXPECTED);
	packet.bytes[3] = 1;
	seal(&packet, 0);
	expect_dropped(packet.bytes, HELLO_SIZE, STP_CTR_RX_BAD_PKEY);
	expect_dropped(hello(STP_GSI_QPN, 2).bytes, HELLO_SIZE, STP_CTR_RX_UNKNOWN_QP);
	assert_int_equal(total(STP_CTR_UDP_RX_PACKETS), 6);
	assert_false(is_readable(context.events, 0));
}

TEST(a_taken_port_is_reported_and_taken_once_it_is_free)
{
	int squatter = occupy_udp_port(true);
	struct fake_context early = fake_open(NULL), late;

	assert_int_equal(early.port_error, EADDRINUSE);
	assert_int_equal(stp_directory_owner(&early.port->directory,
					     early.qpn >> STP_QPN_BLOCK_SHIFT, early.qpn),
			 early.id);
	close(squatter);
	late = fake_open(NULL);
	assert_int_equal(late.port_error, 0);
	expect_steered(&late, late.qpn);
}

#define ON_LOOPBACK(name) cmocka_unit_test_setup_teardown(name, setup, fixture_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_LOOPBACK(each_context_gets_the_packets_of_its_block),
		ON_LOOPBACK(further_blocks_are_steered_until_their_context_goes),
		ON_LOOPBACK(a_socket_is_emptied_before_it_is_lent_again),
		ON_LOOPBACK(a_call_to_qp1_does_not_wait_for_stpd),
		ON_LOOPBACK(each_answer_of_a_batch_reaches_the_owner_of_its_qp),
		ON_LOOPBACK(an_answer_to_a_context_that_is_closing_is_no_overrun),
		ON_LOOPBACK(only_a_stream_to_a_context_that_has_gone_is_told_so),
		ON_LOOPBACK(bad_packets_to_qp1_are_dropped_and_counted),
		ON_LOOPBACK(a_taken_port_is_reported_and_taken_once_it_is_free),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

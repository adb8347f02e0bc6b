// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The parser on any bytes, and the layouts that docs/protocol.md gives. */
#include <stdlib.h>
#include <string.h>

#include "libstp/engine/wire/hello.h"
#include "libstp/engine/wire/icrc.h"
#include "libstp/engine/verbs/tx.h"
#include "tests/sim/lib/host.h"
#include "tests/sim/lib/world.h"

#define LONGEST (STP_MAX_HEADERS + 16)

/* From a block of exactly that size, so that a sanitizer sees any read past it. */
static bool parse_alone(struct stp_packet *packet, const u8 *data, u32 size,
			enum stp_framing framing)
{
	u8 *block = memcpy(sim_calloc(size + !size), data, size);
	bool parsed = stp_packet_parse(packet, block, size, framing);

	free(block);
	return parsed;
}

static void fill_plausibly(u8 data[LONGEST], u8 opcode, u32 padding)
{
	sim_random_bytes(data, LONGEST);
	data[0] = opcode;
	data[1] = padding << 4;
	data[STP_BTH_SIZE] = STP_WIRE_VERSION;
	data[STP_BTH_SIZE + 1] %= STP_NUM_STREAMS;
}

SIM_TEST(each_opcode_parses_at_exactly_the_sizes_that_hold_it, 256 * 2 * 4)
{
	u8 opcode = sim_variant(256), data[LONGEST];
	enum stp_framing framing = sim_variant(2);
	u32 traits = stp_opcodes[opcode].traits, least = stp_opcodes[opcode].header_size;
	u32 padding = sim_variant(4);

	fill_plausibly(data, opcode, padding);
	if (framing == STP_FRAMING_UDP)
		least += padding + (opcode == STP_OP_DATA ? 0 : STP_ICRC_SIZE);
	for (u32 size = 0; size <= LONGEST; size++) {
		bool fits = traits && (traits & STP_HAS_PAYLOAD ? size >= least : size == least);
		struct stp_packet packet;

		assert_int_equal(parse_alone(&packet, data, size, framing), fits);
		if (fits)
			assert_int_equal(packet.length, size - least);
	}
}

SIM_TEST(an_unknown_version_or_stream_is_refused, 3)
{
	const u32 places[] = { 1, STP_BTH_SIZE, STP_BTH_SIZE + 1 };
	struct stp_packet packet;
	u8 data[LONGEST];

	fill_plausibly(data, STP_OP_DATA, 0);
	assert_true(parse_alone(&packet, data, LONGEST, STP_FRAMING_UDP));
	data[places[sim_variant(3)]] = 3;
	assert_false(parse_alone(&packet, data, LONGEST, STP_FRAMING_UDP));
}

/* `expected` is what follows the BTH and the scheduled header. */
static void expect_layout(struct stp_packet packet, const char *expected, u32 size)
{
	u8 built[LONGEST] = { 0 }, rebuilt[LONGEST];

	packet.traits = stp_opcodes[packet.opcode].traits;
	packet.dest_qpn = 0x0a0b0c;
	packet.psn = 0x1d0e0f10;
	packet.stream = STP_STREAM_RESPONSE;
	packet.offset = 0xff212223242526;
	packet.cookie = 0x31323334;
	assert_int_equal(stp_packet_build(&packet, built), STP_DATA_HEADERS + size);
	assert_int_equal(built[0], packet.opcode);
	assert_memory_equal(built + 1, "\0\xff\xff\0\x0a\x0b\x0c\0\x0e\x0f\x10", STP_BTH_SIZE - 1);
	assert_memory_equal(built + STP_BTH_SIZE, "\1\1\x21\x22\x23\x24\x25\x26\x31\x32\x33\x34",
			    STP_STH_SIZE);
	assert_memory_equal(built + STP_DATA_HEADERS, expected, size);

	sim_random_bytes(&packet, sizeof(packet));
	assert_true(stp_packet_parse(&packet, built, STP_DATA_HEADERS + size, STP_FRAMING_BARE));
	assert_int_equal(stp_packet_build(&packet, rebuilt), STP_DATA_HEADERS + size);
	assert_memory_equal(rebuilt, built, STP_DATA_HEADERS + size);
}

SIM_TEST(scheduled_packets_have_their_documented_layout, 1)
{
	expect_layout((struct stp_packet){ .opcode = 0xc0 }, "", 0);
	expect_layout((struct stp_packet){ .opcode = 0xc3 }, "", 0);
	expect_layout((struct stp_packet){ .opcode = 0xc5,
					   .operation = 'o',
					   .sender_cookie = 0x61626364,
					   .message_length = 0x4142434445464748,
					   .address = 0x3132333435363738,
					   .rkey = 0x65666768,
					   .immediate = 0x696a6b6c },
		      "o\0\0\0abcdABCDEFGH12345678efghijkl", 32);
	expect_layout((struct stp_packet){ .opcode = 0xc6,
					   .window = 0x61626364,
					   .duplicates = 0x3132,
					   .declared = 0x414243444546 },
		      "abcd12ABCDEF", 12);
	expect_layout((struct stp_packet){ .opcode = 0xc9 }, "", 0);
}

SIM_TEST(numbers_expand_to_the_nearest, 1000)
{
	u64 near = SIM_PICK(0, STP_24_BITS, UINT32_MAX, STP_48_BITS) + sim_below(3);
	u32 psn = near - STP_PSN_HALF + sim_below(2ULL * STP_PSN_HALF);
	u64 offset = near - (1ULL << 47) + sim_below(1ULL << 48);

	assert_int_equal(stp_psn_expand(psn & STP_24_BITS, near), psn);
	assert_int_equal(stp_offset_expand(offset & STP_48_BITS, near), offset);
}

static const struct stp_hello sample_hello = {
	.flags = STP_HELLO_AGREED | STP_HELLO_DATA_CRC,
	.source_qpn = 0x737263,
	.dest_qpn = 0x647374,
	.cookie = 0x636f6f6b,
	.echo = 0x6563686f,
	.credit = 0x63726564,
	.max_datagram = 0x73697a65,
	.incarnation = 0x3132333435363738,
};

SIM_TEST(a_hello_has_its_documented_layout, 1)
{
	const u8 expected[STP_MAD_SIZE] = "\1\x0f\1\3\0\0\0\0\0\0\0\0\0srcST\0\0\0\0\0\0"
					  "STPH\1\1\0\3\0src\0dstcookechocredsize12345678";
	struct stp_hello parsed;
	u8 mad[STP_MAD_SIZE];

	stp_hello_build(&sample_hello, mad);
	assert_memory_equal(mad, expected, STP_MAD_SIZE);
	assert_true(stp_hello_parse(&parsed, expected));
	stp_hello_build(&parsed, mad);
	assert_memory_equal(mad, expected, STP_MAD_SIZE);
}

static bool parses_with(u32 place, u8 value)
{
	struct stp_hello hello;
	u8 mad[STP_MAD_SIZE];

	stp_hello_build(&sample_hello, mad);
	mad[place] = value;
	return stp_hello_parse(&hello, mad);
}

SIM_TEST(a_hello_is_told_from_other_mads_and_versions, 1)
{
	const u32 identifying[] = { 0, 1, 2, 3, 16, 17, 24, 25, 26, 27 };
	const u32 lowest_version = 28, highest_version = 29;
	struct stp_hello no_cookie = sample_hello;
	u8 mad[STP_MAD_SIZE];

	for (size_t i = 0; i < STP_ARRAY_SIZE(identifying); i++)
		assert_false(parses_with(identifying[i], 0x77));
	assert_false(parses_with(lowest_version, STP_WIRE_VERSION + 1));
	assert_false(parses_with(highest_version, STP_WIRE_VERSION - 1));
	assert_true(parses_with(highest_version, STP_WIRE_VERSION + 1));
	assert_true(parses_with(STP_MAD_SIZE - 1, 0x77));

	no_cookie.cookie = 0;
	stp_hello_build(&no_cookie, mad);
	assert_false(stp_hello_parse(&no_cookie, mad));
}

/* An ICRC that is right for another identification stands for damage that 16 bits would miss. */
SIM_TEST(data_is_checked_to_all_32_bits, 64)
{
	const struct stp_flow flow = { .destination.raw = { [10] = 0xff, 0xff, 192, 0, 2, 1 } };
	u16 ip_id = sim_variant(STP_BURST_PACKETS);
	u8 data[LONGEST];
	u32 other;

	fill_plausibly(data, STP_OP_DATA_CRC, 0);
	stp_icrc_store(&flow, ip_id, data, LONGEST);
	assert_true(stp_icrc_check_exact(&flow, ip_id, data, LONGEST));
	assert_true(stp_icrc_check(&flow, ip_id + 1, data, LONGEST));
	other = stp_icrc_begin(&flow, ip_id + 1, data, LONGEST - STP_ICRC_SIZE, LONGEST);
	stp_put_be(data + LONGEST - STP_ICRC_SIZE, STP_ICRC_SIZE, __builtin_bswap32(other));
	assert_false(stp_icrc_check(&flow, ip_id + 1, data, LONGEST));
}

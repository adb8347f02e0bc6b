// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The parser on any bytes, and the layouts that docs/protocol.md gives. */
#include <stdlib.h>
#include <string.h>

#include "libstp/engine/wire/hello.h"
#include "libstp/engine/wire/stream.h"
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
}

SIM_TEST(each_opcode_parses_at_exactly_the_sizes_that_hold_it, 256 * 2 * 4)
{
	u8 opcode = sim_variant(256), data[LONGEST];
	enum stp_framing framing = sim_variant(2);
	u32 traits = stp_opcodes[opcode].traits, least = stp_opcodes[opcode].header_size;
	u32 padding = sim_variant(4);

	fill_plausibly(data, opcode, padding);
	if (framing == STP_FRAMING_UDP)
		least += padding + STP_ICRC_SIZE;
	for (u32 size = 0; size <= LONGEST; size++) {
		bool fits = traits && (traits & STP_HAS_PAYLOAD ? size >= least : size == least);
		struct stp_packet packet;

		assert_int_equal(parse_alone(&packet, data, size, framing), fits);
		if (fits)
			assert_int_equal(packet.length, size - least);
	}
}

SIM_TEST(an_unknown_version_is_refused, 2)
{
	const u32 places[] = { 1, STP_BTH_SIZE };
	struct stp_packet packet;
	u8 data[LONGEST];

	fill_plausibly(data, STP_OP_LONG_DATA, 0);
	assert_true(parse_alone(&packet, data, LONGEST, STP_FRAMING_UDP));
	data[places[sim_variant(2)]] = 1;
	assert_false(parse_alone(&packet, data, LONGEST, STP_FRAMING_UDP));
}

SIM_TEST(a_long_transfer_has_its_documented_layout, 1)
{
	const u8 expected[] = "\xcc\0\xff\xff\0dst\0\0\0\0"
			      "\2\5rn\0srcseri12345678ABCDEFGH";
	struct stp_packet packet = {
		.traits = stp_opcodes[STP_OP_LONG_ANSWER].traits,
		.opcode = STP_OP_LONG_ANSWER,
		.dest_qpn = 0x647374,
		.lth = { .offset = 0x3132333435363738,
			 .limit = 0x4142434445464748,
			 .source_qpn = 0x737263,
			 .serial = 0x73657269,
			 .round = 0x726e,
			 .state = STP_LONG_DONE },
	};
	u8 built[LONGEST];

	for (u32 round = 0; round < 2; round++) {
		assert_int_equal(stp_packet_build(&packet, built), sizeof(expected) - 1);
		assert_memory_equal(built, expected, sizeof(expected) - 1);
		sim_random_bytes(&packet, sizeof(packet));
		assert_true(parse_alone(&packet, built, sizeof(expected) - 1, STP_FRAMING_BARE));
	}
}

static const u8 sample_datagram[] = "\xd4\0\xff\xff\0\x80\x24\x02\x8bnumconnoffsarrv"
				    "\2topwindsedemkpnid\7\0"
				    "0123456789abcdefword";

#define SAMPLE_SIZE (sizeof(sample_datagram) - 1)

SIM_TEST(a_datagram_of_a_stream_has_its_documented_layout, 1)
{
	struct stp_stream_header header = {
		.dest_block = 0x401,
		.source_block = 0x402,
		.flags = STP_STREAM_CLEAR_TO_SEND | STP_STREAM_REQUEST_TO_SEND |
			 STP_STREAM_CHECKED | STP_STREAM_ACK_REQUEST,
		.number = 0xff6e756d,
		.connection = 0x636f6e6e,
		.offset = 0x6f666673,
		.arrived = 0x61727276,
		.word = 0x776f7264,
		.report = { .num_ranges = 2,
			    .highest_number = 0xff746f70,
			    .window = 0x77696e64,
			    .serial = 0x7365,
			    .delay = 4 * STP_USEC * 0x6465,
			    .marks = 0x6d6b,
			    .padded_number = 0x706e,
			    .idle_window = 0x6964 * KIB,
			    .duplicates = 7,
			    .ranges = (const u8 *)"0123456789abcdef" },
	};
	u8 built[SAMPLE_SIZE];

	for (u32 round = 0; round < 2; round++) {
		assert_int_equal(stp_stream_header_size(&header), SAMPLE_SIZE);
		stp_stream_header_build(&header, built);
		assert_memory_equal(built, sample_datagram, SAMPLE_SIZE);
		sim_random_bytes(&header, sizeof(header));
		assert_true(stp_stream_header_parse(&header, sample_datagram, SAMPLE_SIZE));
	}
}

static bool header_parses(u32 size, u32 place, u8 value)
{
	u8 *block = memcpy(sim_calloc(size + !size), sample_datagram, size);
	struct stp_stream_header header;
	bool parsed;

	if (place < size)
		block[place] = value;
	parsed = stp_stream_header_parse(&header, block, size);
	free(block);
	return parsed;
}

SIM_TEST(a_stream_header_parses_only_with_all_its_sections, 256)
{
	const u8 words = STP_STREAM_VOID | STP_STREAM_CHECKED, flags = sim_variant(256);
	const u32 at_source_block = 6, at_flags = 8;
	bool is_allowed = !(flags & 0x60) && (flags & words) != words;
	u32 least =
		24 + (flags & STP_STREAM_CLEAR_TO_SEND ? 20 + 2 * 8 : 0) + (flags & words ? 4 : 0);

	for (u32 size = 0; size <= SAMPLE_SIZE; size++)
		assert_int_equal(header_parses(size, at_flags, flags), is_allowed && size >= least);
	assert_false(header_parses(SAMPLE_SIZE, at_source_block, 0x28));
}

SIM_TEST(the_check_is_crc32c, 1)
{
	assert_int_equal(~stp_host_crc32c(stp_host_crc32c(~0U, "1234", 4), "56789", 5), 0xe3069283);
	assert_int_equal(stp_stream_header_crc((const u8 *)"1234word", 8, (const u8 *)"56789", 5),
			 0xe3069283);
}

SIM_TEST(the_check_is_right_at_each_length_and_alignment, 8)
{
	u8 block[1100], *bytes = block + sim_variant(8);
	u32 start = sim_below(UINT32_MAX), crc = start;

	for (u32 length = 0; bytes + length < block + sizeof(block); length++) {
		bytes[length] = sim_below(256);
		assert_int_equal(stp_host_crc32c(start, bytes, length), crc);
		crc ^= bytes[length];
		for (u32 bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0);
	}
}

SIM_TEST(numbers_expand_to_the_nearest, 1000)
{
	u64 near = SIM_PICK(0, STP_24_BITS, UINT32_MAX, 1ULL << 48) + sim_below(3);
	u32 psn = near - STP_PSN_HALF + sim_below(2ULL * STP_PSN_HALF);
	u64 offset = near - (1ULL << 31) + sim_below(1ULL << 32);

	assert_int_equal(stp_psn_expand(psn & STP_24_BITS, near), psn);
	assert_int_equal(stp_offset_expand(offset, near), offset);
}

static const struct stp_hello sample_hello = {
	.flags = STP_HELLO_AGREED | STP_HELLO_CRC,
	.source_qpn = 0x737263,
	.dest_qpn = 0x647374,
	.cookie = 0x636f6f6b,
	.echo = 0x6563686f,
	.credit = 0x63726564,
	.max_datagram = 0x73697a65,
};

SIM_TEST(a_hello_has_its_documented_layout, 1)
{
	const u8 expected[STP_MAD_SIZE] = "\1\x0f\1\3\0\0\0\0\0\0\0\0\0srcST\0\0\0\0\0\0"
					  "STPH\2\2\0\3\0src\0dstcookechocredsize";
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

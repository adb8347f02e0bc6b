// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Our wire format against packets that Linux's rxe sent. */
#include <glob.h>
#include <string.h>

#include "libstp/engine/wire/packet.h"

#include "capture.h"
#include "unit.h"

#define NUM_FILES	 16
#define NUM_PACKETS	 219
#define BTH_VARIANT_BYTE 4

static void for_each_datagram(void (*check)(struct datagram *))
{
	unsigned int packets = 0;
	glob_t files;

	assert_int_equal(glob(CAPTURE_DIR "/*.pcap", 0, NULL, &files), 0);
	assert_int_equal(files.gl_pathc, NUM_FILES);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		struct capture *capture = capture_open(files.gl_pathv[i]);
		struct datagram datagram;

		assert_non_null(capture);
		for (; capture_read(capture, &datagram) > 0; packets++)
			check(&datagram);
		capture_close(capture);
	}
	globfree(&files);
	assert_int_equal(packets, NUM_PACKETS);
}

static bool passes_exactly(const struct datagram *datagram)
{
	return stp_icrc_check_exact(&datagram->flow, datagram->ip_id, datagram->data,
				    datagram->size);
}

static bool passes_with_unknown_id(const struct datagram *datagram)
{
	return stp_icrc_check(&datagram->flow, datagram->ip_id ^ 0x9a35, datagram->data,
			      datagram->size);
}

static void check_rebuilt(struct datagram *datagram)
{
	u8 rebuilt[2048] = { 0 };
	struct stp_packet packet;
	u32 header_size;

	assert_true(stp_packet_parse(&packet, datagram->data, datagram->size, STP_FRAMING_UDP));
	assert_int_equal(stp_packet_size(&packet), datagram->size);
	assert_in_range(datagram->size, STP_BTH_SIZE, sizeof(rebuilt));
	header_size = stp_packet_build(&packet, rebuilt);
	memcpy(rebuilt + header_size, packet.bytes, packet.length);
	stp_icrc_store(&datagram->flow, datagram->ip_id, rebuilt, datagram->size);
	assert_memory_equal(rebuilt, datagram->data, datagram->size);
}

TEST(packets_parse_and_rebuild_to_the_same_bytes)
{
	for_each_datagram(check_rebuilt);
}

static void check_icrc(struct datagram *datagram)
{
	assert_true(passes_exactly(datagram));
	assert_true(passes_with_unknown_id(datagram));
	datagram->ip_id++;
	assert_int_equal(passes_exactly(datagram), !stp_gid_is_ipv4(&datagram->flow.source));
}

TEST(icrcs_are_right)
{
	for_each_datagram(check_icrc);
}

static void check_flips(struct datagram *datagram)
{
	for (u32 bit = 0; bit < datagram->size * 8; bit++) {
		bool is_variant = bit / 8 == BTH_VARIANT_BYTE;

		datagram->data[bit / 8] ^= 1 << bit % 8;
		assert_int_equal(passes_exactly(datagram), is_variant);
		assert_int_equal(passes_with_unknown_id(datagram), is_variant);
		datagram->data[bit / 8] ^= 1 << bit % 8;
	}
	datagram->flow.source.raw[15] ^= 1;
	assert_false(passes_with_unknown_id(datagram));
}

TEST(any_flipped_bit_fails_unless_routers_may_change_it)
{
	for_each_datagram(check_flips);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(packets_parse_and_rebuild_to_the_same_bytes),
		cmocka_unit_test(icrcs_are_right),
		cmocka_unit_test(any_flipped_bit_fails_unless_routers_may_change_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

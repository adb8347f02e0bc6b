// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fixture.h"

TEST(defaults_apply_to_unset_and_empty_variables)
{
	struct stp_settings settings;

	clearenv();
	setenv("STP_PORT", "", 1);
	assert_int_equal(stp_settings_read(&settings), 0);
	assert_int_equal(settings.netdevs.count, 0);
	assert_int_equal(settings.udp_port, 4791);
	assert_int_equal(settings.threshold, 0);
	assert_true(settings.scheduled && !settings.udp_only && settings.data_crc);
}

TEST(every_variable_is_read)
{
	struct stp_settings settings;

	setenv("STP_NETDEV", "eth0,fifteen-letters", 1);
	setenv("STP_PATH", "udp", 1);
	setenv("STP_PORT", "65535", 1);
	setenv("STP_SCHEDULED", "off", 1);
	setenv("STP_DATA_CRC", "off", 1);
	setenv("STP_STRICT", "on", 1);
	setenv("STP_RECEIVE_BUFFER", "163840", 1);
	setenv("STP_THRESHOLD", "4294967295", 1);
	assert_int_equal(stp_settings_read(&settings), 0);
	assert_int_equal(settings.netdevs.count, 2);
	assert_string_equal(settings.netdevs.name[0], "eth0");
	assert_string_equal(settings.netdevs.name[1], "fifteen-letters");
	assert_int_equal(settings.udp_port, 65535);
	assert_int_equal(settings.threshold, UINT32_MAX);
	assert_true(!settings.scheduled && settings.udp_only && !settings.data_crc);
	assert_true(settings.strict);
	assert_int_equal(settings.receive_buffer, 163840);
}

TEST(bad_values_are_refused)
{
	static const char *const bad[][2] = {
		{ "STP_NETDEV", "a,,b" },
		{ "STP_NETDEV", "a," },
		{ "STP_NETDEV", "sixteen--letters" },
		{ "STP_NETDEV", "1,2,3,4,5,6,7,8,9" },
		{ "STP_PATH", "tcp" },
		{ "STP_PORT", "0" },
		{ "STP_PORT", "65536" },
		{ "STP_PORT", "-1" },
		{ "STP_PORT", "12x" },
		{ "STP_RECEIVE_BUFFER", "163839" },
		{ "STP_RECEIVE_BUFFER", "2147483648" },
		{ "STP_SCHEDULED", "1" },
		{ "STP_DATA_CRC", "yes" },
		{ "STP_THRESHOLD", "4294967296" },
		{ "STP_THRESHOLD", "99999999999999999999999" },
	};
	struct stp_settings settings;

	for (size_t i = 0; i < STP_ARRAY_SIZE(bad); i++) {
		clearenv();
		setenv(bad[i][0], bad[i][1], 1);
		assert_int_equal(stp_settings_read(&settings), -EINVAL);
	}
}

TEST(path_mtu_leaves_room_for_headers)
{
	static const u32 cases[][2] = { { 0, 256 },	{ 1119, 512 },	{ 1120, 1024 },
					{ 1500, 1024 }, { 4191, 2048 }, { 4192, 4096 },
					{ 9000, 4096 }, { 65536, 4096 } };

	for (size_t i = 0; i < STP_ARRAY_SIZE(cases); i++)
		assert_int_equal(stp_roce_mtu(cases[i][0]), cases[i][1]);
}

/* Linux queues only ten datagrams from any socket but a socket's own peer. */
int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(defaults_apply_to_unset_and_empty_variables),
		cmocka_unit_test(every_variable_is_read),
		cmocka_unit_test(bad_values_are_refused),
		cmocka_unit_test(path_mtu_leaves_room_for_headers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

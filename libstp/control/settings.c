// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "libstp/control/settings.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "libstp/control/faults.h"
#include "libstp/engine/wire/wire.h"
#include "libstp/os/log.h"

static bool parse_number(const char *text, u32 largest, u32 *number)
{
	unsigned long long value;
	char *end;

	if (!isdigit((unsigned char)*text))
		return false;
	value = strtoull(text, &end, 10);
	*number = (u32)value;
	return !*end && value <= largest;
}

static bool parse_choice(const char *text, const char *no, const char *yes, bool *choice)
{
	*choice = !strcmp(text, yes);
	return *choice || !strcmp(text, no);
}

static void add_netdev(struct stp_netdevs *netdevs, const char *name, size_t length)
{
	for (u32 i = 0; i < netdevs->count; i++) {
		if (!strncmp(netdevs->name[i], name, length) && !netdevs->name[i][length])
			return;
	}
	memcpy(netdevs->name[netdevs->count++], name, length);
}

static bool parse_netdevs(const char *text, struct stp_settings *settings)
{
	struct stp_netdevs *netdevs = &settings->netdevs;

	for (u32 given = 0;; given++) {
		size_t length = strcspn(text, ",");

		if (!length || length >= IF_NAMESIZE || given == STP_MAX_NETDEVS)
			return false;
		add_netdev(netdevs, text, length);
		if (!text[length])
			return true;
		text += length + 1;
	}
}

static bool parse_rails(const char *text, struct stp_settings *settings)
{
	bool on, is_valid = parse_choice(text, "off", "on", &on);

	settings->netdevs.are_rails = on;
	return is_valid;
}

static bool parse_path(const char *text, struct stp_settings *settings)
{
	return parse_choice(text, "auto", "udp", &settings->udp_only);
}

static bool parse_port(const char *text, struct stp_settings *settings)
{
	u32 port;

	if (!parse_number(text, UINT16_MAX, &port) || !port)
		return false;
	settings->udp_port = port;
	return true;
}

static bool parse_scheduled(const char *text, struct stp_settings *settings)
{
	return parse_choice(text, "off", "on", &settings->scheduled);
}

static bool parse_data_crc(const char *text, struct stp_settings *settings)
{
	return parse_choice(text, "off", "on", &settings->data_crc);
}

static bool parse_keep_counters(const char *text, struct stp_settings *settings)
{
	return parse_choice(text, "off", "on", &settings->keep_counters);
}

static bool parse_strict(const char *text, struct stp_settings *settings)
{
	return parse_choice(text, "off", "on", &settings->strict);
}

/* stp_log_explains() gives the answer, also to programs on the kernel device. */
static bool parse_log(const char *text, struct stp_settings *settings)
{
	bool explains;

	(void)settings;
	return !strcmp(text, "all") || parse_choice(text, "off", "warn", &explains);
}

static bool parse_threshold(const char *text, struct stp_settings *settings)
{
	return parse_number(text, UINT32_MAX, &settings->threshold);
}

static bool parse_faults(const char *text, struct stp_settings *settings)
{
	return stp_faults_parse(&settings->faults, text);
}

/* A smaller one could not hold two offloaded sends. */
static bool parse_receive_buffer(const char *text, struct stp_settings *settings)
{
	return parse_number(text, INT32_MAX, &settings->receive_buffer) &&
	       settings->receive_buffer >= 160 * 1024;
}

static bool parse_guest_key(const char *text, struct stp_settings *settings)
{
	size_t length = sizeof(settings->guest_key.digits) - 1;

	if (strspn(text, "0123456789abcdef") != length || text[length])
		return false;
	memcpy(settings->guest_key.digits, text, length);
	return true;
}

static const struct variable {
	const char *name;
	bool (*parse)(const char *text, struct stp_settings *settings);
	const char *expected;
} variables[] = {
	{ "STP_FAULTS", parse_faults, "a list such as loss=1%,delay=5ms" },
	{ STP_GUEST_KEY_VARIABLE, parse_guest_key, "the value that stp-run gave it" },
	{ "STP_KEEP_COUNTERS", parse_keep_counters, "on or off" },
	{ "STP_LOG", parse_log, "off, warn or all" },
	{ "STP_NETDEV", parse_netdevs, "up to 8 interface names, separated by commas" },
	{ "STP_PATH", parse_path, "auto or udp" },
	{ "STP_PORT", parse_port, "a UDP port from 1 to 65535" },
	{ "STP_RAILS", parse_rails, "on or off" },
	{ "STP_RECEIVE_BUFFER", parse_receive_buffer, "a number of bytes from 163840 to 2^31 - 1" },
	{ "STP_SCHEDULED", parse_scheduled, "on or off" },
	{ "STP_DATA_CRC", parse_data_crc, "on or off" },
	{ "STP_STRICT", parse_strict, "on or off" },
	{ "STP_THRESHOLD", parse_threshold, "a number of bytes below 2^32" },
};

static int parse(const struct variable *variable, const char *given_as, const char *text,
		 struct stp_settings *settings)
{
	if (variable->parse(text, settings))
		return 0;
	stp_complain("bad value '%s' for %s: expected %s", text, given_as, variable->expected);
	return -EINVAL;
}

int stp_settings_read(struct stp_settings *settings)
{
	*settings = (struct stp_settings){ .udp_port = STP_ROCE_PORT,
					   .scheduled = true,
					   .data_crc = true,
					   .keep_counters = true };

	for (size_t i = 0; i < STP_ARRAY_SIZE(variables); i++) {
		const char *text = secure_getenv(variables[i].name);

		if (text && *text && parse(&variables[i], variables[i].name, text, settings))
			return -EINVAL;
	}
	return 0;
}

int stp_settings_override(const char *variable, const char *option, const char *value)
{
	struct stp_settings scratch = { 0 };

	for (size_t i = 0; i < STP_ARRAY_SIZE(variables); i++) {
		if (!strcmp(variables[i].name, variable) &&
		    parse(&variables[i], option, value, &scratch))
			return -EINVAL;
	}
	if (!setenv(variable, value, 1))
		return 0;
	stp_complain("cannot set %s for %s: %m", variable, option);
	return -errno;
}

bool stp_netdevs_narrow(struct stp_netdevs *netdevs, u32 number)
{
	struct stp_netdevs rail = { .count = 1, .are_rails = true };

	if (!netdevs->are_rails || !netdevs->count)
		return !number;
	if (number >= netdevs->count)
		return false;
	memcpy(rail.name[0], netdevs->name[number], IF_NAMESIZE);
	*netdevs = rail;
	return true;
}

u32 stp_number_in(const char *name)
{
	const char *digits = name + strlen(name);

	while (digits > name && isdigit((unsigned char)digits[-1]))
		digits--;
	return strtoul(digits, NULL, 10);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "arguments.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>

#include "libstp/engine/transport/multicast.h"
#include "utils/common/options.h"

#define LAST_UNICAST_LID 0xbfff
#define LEAST_SECONDS	 0.001
#define MOST_SECONDS	 86400

/* Moves `text` past the number, which is decimal or has 0x before it. */
static bool take_number(const char **text, unsigned long least, unsigned long most,
			unsigned long *number)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	*number = strtoul(*text, &end, (*text)[1] == 'x' ? 16 : 10);
	*text = end;
	return *number >= least && *number <= most;
}

u32 argument_count(const char *text)
{
	const char *rest = text;
	unsigned long count;

	if (!take_number(&rest, 1, UINT32_MAX, &count) || *rest)
		options_refuse("stpctl", "expected a count from 1, not", text);
	return count;
}

u64 argument_seconds(const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || !(seconds >= LEAST_SECONDS && seconds <= MOST_SECONDS))
		options_refuse("stpctl", "expected from 0.001 to 86400 seconds, not", text);
	return (u64)(seconds * STP_SEC);
}

bool argument_style(int option, enum style *style)
{
	if (option == 'j')
		*style = STYLE_JSON;
	else if (option == 'm')
		*style = STYLE_PROMETHEUS;
	else if (option != 'a')
		return false;
	else if (*style == STYLE_TABLE)
		*style = STYLE_FULL_TABLE;
	return true;
}

bool argument_pace(int option, struct ticker *ticker)
{
	if (option == 'c')
		ticker->rounds = argument_count(optarg);
	else if (option == 'i')
		ticker->interval = argument_seconds(optarg);
	return option == 'c' || option == 'i';
}

struct stp_gid argument_address(const char *text)
{
	struct stp_gid gid = { .raw = { [10] = 0xff, [11] = 0xff } };

	if ((inet_pton(AF_INET, text, gid.raw + 12) != 1 && inet_pton(AF_INET6, text, &gid) != 1) ||
	    stp_gid_is_zero(&gid) || stp_gid_is_multicast(&gid))
		options_refuse("stpctl", "expected the IP address of a host, not", text);
	return gid;
}

struct harvest_port argument_port(const char *text)
{
	unsigned long lid, number = 1;
	const char *rest = text;
	bool is_good = take_number(&rest, 1, LAST_UNICAST_LID, &lid);

	if (is_good && *rest == ':') {
		rest++;
		is_good = take_number(&rest, 0, STP_PMA_ALL_PORTS - 1, &number);
	}
	if (!is_good || *rest)
		options_refuse("stpctl", "expected LID or LID:PORT, not", text);
	return (struct harvest_port){ lid, number };
}

const char *argument_last(int argc, char **argv)
{
	if (optind + 1 < argc)
		options_refuse("stpctl", "unexpected argument", argv[optind + 1]);
	return optind < argc ? argv[optind] : NULL;
}

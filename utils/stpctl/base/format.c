// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "format.h"

#include <ctype.h>
#include <netinet/in.h>
#include <rdma/rdma_user_cm.h>
#include <stdio.h>
#include <string.h>

#include "libstp/os/log.h"

/* Names may hold any bytes, which would be invalid in JSON and unsafe on a terminal. */
static void make_printable(char *text)
{
	for (; *text; text++) {
		if (!isprint((unsigned char)*text))
			*text = '?';
	}
}

void format_address(const struct stp_gid *gid, char text[INET6_ADDRSTRLEN])
{
	if (stp_gid_is_ipv4(gid))
		inet_ntop(AF_INET, gid->raw + 12, text, INET6_ADDRSTRLEN);
	else
		inet_ntop(AF_INET6, gid->raw, text, INET6_ADDRSTRLEN);
}

struct device_text format_device(const char *kernel_device)
{
	struct device_text text;

	(void)snprintf(text.name, sizeof(text.name), "%s",
		       *kernel_device ? kernel_device : STP_USER_DEVICE_NAME);
	make_printable(text.name);
	return text;
}

bool format_gid(const struct stp_gid_entry *entry, struct gid_text *text)
{
	if (stp_gid_is_zero(&entry->gid))
		return false;
	format_address(&entry->gid, text->address);
	if (!if_indextoname(entry->ifindex, text->netdev))
		*text->netdev = '\0';
	make_printable(text->netdev);
	return true;
}

struct context_text format_context(const struct stp_context_report *context)
{
	struct context_text text = { .path = context->udp_only ? "udp" : "auto" };

	memcpy(text.command, context->command, sizeof(text.command) - 1);
	make_printable(text.command);
	return text;
}

static const char *port_space_name(u16 port_space)
{
	switch (port_space) {
	case RDMA_PS_TCP:
		return "tcp";
	case RDMA_PS_UDP:
		return "udp";
	case RDMA_PS_IB:
		return "ib";
	default:
		return "ipoib";
	}
}

struct listener_text format_listener(const struct stp_listener_report *listener)
{
	struct listener_text text = { .port_space = port_space_name(listener->port_space) };

	format_address(&listener->address, text.address);
	return text;
}

json_t *format_count_json(u64 count)
{
	return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

json_t *format_counters_json(const struct stp_counters *counters)
{
	json_t *object = json_object();

	for (int i = 0; i < STP_NUM_COUNTERS; i++)
		json_object_set_new(object, stp_counter_info[i].name,
				    format_count_json(counters->value[i]));
	return object;
}

bool print_json(json_t *document)
{
	bool printed = document && !json_dumpf(document, stdout, JSON_COMPACT) && putchar('\n') > 0;

	if (!document)
		stp_complain("out of memory");
	json_decref(document);
	return printed;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "rails.h"

#include <ifaddrs.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libstp/control/settings.h"
#include "utils/common/options.h"

struct choice {
	unsigned int count;
	unsigned int ifindex[STP_MAX_NETDEVS];
};

static bool is_usable(const struct ifaddrs *entry)
{
	const struct sockaddr_in6 *address = (const void *)entry->ifa_addr;

	if (!address || (entry->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) != IFF_RUNNING)
		return false;
	return address->sin6_family == AF_INET ||
	       (address->sin6_family == AF_INET6 && !IN6_IS_ADDR_LINKLOCAL(&address->sin6_addr));
}

static void add(struct choice *choice, unsigned int ifindex)
{
	for (unsigned int i = 0; i < choice->count; i++) {
		if (choice->ifindex[i] == ifindex)
			return;
	}
	if (choice->count == STP_MAX_NETDEVS)
		options_refuse("stp-run", "--rails finds over 8 interfaces; choose with --netdev",
			       NULL);
	choice->ifindex[choice->count++] = ifindex;
}

static int compare_indices(const void *a, const void *b)
{
	unsigned int left = *(const unsigned int *)a, right = *(const unsigned int *)b;

	return (left > right) - (left < right);
}

void rails_choose(void)
{
	char list[STP_MAX_NETDEVS * IF_NAMESIZE + 1] = "";
	struct ifaddrs *addresses = NULL;
	struct choice choice = { 0 };

	(void)getifaddrs(&addresses);
	for (const struct ifaddrs *entry = addresses; entry; entry = entry->ifa_next) {
		if (is_usable(entry))
			add(&choice, if_nametoindex(entry->ifa_name));
	}
	freeifaddrs(addresses);
	qsort(choice.ifindex, choice.count, sizeof(*choice.ifindex), compare_indices);
	for (unsigned int i = 0; i < choice.count; i++) {
		size_t length = strlen(list);
		char name[IF_NAMESIZE];

		if (if_indextoname(choice.ifindex[i], name))
			(void)snprintf(list + length, sizeof(list) - length, ",%s", name);
	}
	if (!*list)
		options_refuse("stp-run", "--rails finds no running interface with an address",
			       NULL);
	options_override("STP_NETDEV", "--rails", list + 1);
}

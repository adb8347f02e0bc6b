// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The port's addresses, and its events. */
#include <net/if.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>

#include "../scenario.h"

static void check_index_is_refused(struct endpoint *self, union ibv_gid destination)
{
	struct ibv_ah_attr path = path_to(self, destination);

	errno = 0;
	check(!ibv_create_ah(self->pd, &path) && errno);
}

/* The two hosts list addresses of the same kinds in the same order. */
SCENARIO(driven, every_gid)
{
	union ibv_gid first = endpoint_gid(self);
	struct ibv_port_attr port;

	check_ok(ibv_query_port(self->context, PORT_NUMBER, &port));
	for (self->gid_index = 0; self->gid_index < port.gid_tbl_len; self->gid_index++) {
		struct ibv_gid_entry entry;
		struct bundle bundle;

		if (ibv_query_gid_ex(self->context, PORT_NUMBER, self->gid_index, &entry, 0)) {
			check_index_is_refused(self, first);
			check_index_is_refused(self, (union ibv_gid){});
			continue;
		}
		check_device_works(self);
		if (self->gid_index == port.gid_tbl_len - 1)
			check(!memcmp(&entry.gid, &first, sizeof(first)));
		else
			printf("used GID %d\n", self->gid_index);
		if (entry.ndev_ifindex == if_nametoindex("lo"))
			continue;
		bundle = bundle_open(self, NULL);
		run_basic_transfers(&bundle, LONG_MESSAGE);
		bundle_close(&bundle);
	}
	check_index_is_refused(self, first);
}

static void transfer_by(struct endpoint *self, const struct ibv_gid_entry *entry)
{
	struct bundle bundle;

	self->gid_index = (int)entry->gid_index;
	bundle = bundle_open(self, NULL);
	run_basic_transfers(&bundle, LONG_MESSAGE);
	bundle_close(&bundle);
}

/* The choices of programs that are told no index: the last, the first, and the first of IPv4. */
SCENARIO(driven, usual_gids)
{
	struct ibv_gid_entry table[32];
	ssize_t count = ibv_query_gid_table(self->context, table, ARRAY_SIZE(table), 0);

	check(count > 0);
	transfer_by(self, &table[count - 1]);
	transfer_by(self, &table[0]);
	for (ssize_t i = 0; i < count; i++) {
		if (IN6_IS_ADDR_V4MAPPED((const struct in6_addr *)&table[i].gid)) {
			transfer_by(self, &table[i]);
			break;
		}
	}
}

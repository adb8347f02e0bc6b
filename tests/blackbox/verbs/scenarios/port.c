// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The port's addresses, and its events. */
#include <net/if.h>
#include <stdio.h>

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
		printf("used GID %d\n", self->gid_index);
		if (entry.ndev_ifindex == if_nametoindex("lo"))
			continue;
		bundle = bundle_open(self, NULL);
		run_basic_transfers(&bundle, LONG_MESSAGE);
		bundle_close(&bundle);
	}
	check_index_is_refused(self, first);
}

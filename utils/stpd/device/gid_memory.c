// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "gid_memory.h"

#include <string.h>

#include "utils/stpd/base/store.h"

#define NUM_KEPT 32

struct kept {
	bool is_used;
	struct stp_netdevs netdevs;
	struct gid_table table;
};

/* NULL finds a free place. */
static struct kept *find(const struct stp_netdevs *netdevs)
{
	static struct kept *all;

	if (!all)
		all = store_memory(STORE_GID_TABLES, NUM_KEPT * sizeof(*all));
	for (struct kept *kept = all; kept < all + NUM_KEPT; kept++) {
		if (netdevs ? kept->is_used && !memcmp(&kept->netdevs, netdevs, sizeof(*netdevs))
			    : !kept->is_used)
			return kept;
	}
	return NULL;
}

void gid_memory_keep(const struct stp_netdevs *netdevs, const struct gid_table *table)
{
	struct kept *kept = find(netdevs);

	if (!kept)
		kept = find(NULL);
	if (kept)
		*kept = (struct kept){ true, *netdevs, *table };
}

void gid_memory_forget(const struct stp_netdevs *netdevs)
{
	struct kept *kept = find(netdevs);

	if (kept)
		kept->is_used = false;
}

void gid_memory_recall(const struct stp_netdevs *netdevs, struct gid_table *table)
{
	const struct kept *kept = find(netdevs);

	if (kept)
		*table = kept->table;
}

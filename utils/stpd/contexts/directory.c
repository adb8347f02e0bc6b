// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "directory.h"

#include "roster.h"
#include "utils/stpd/device/instance.h"
#include "utils/stpd/net/blocks.h"

static void write_owners(struct stp_port_page *page)
{
	struct stp_directory *directory = &page->directory;

	for (u32 block = 0; block < STP_NUM_QPN_BLOCKS; block++) {
		const struct roster_entry *entry =
			roster_entry(blocks_slot_of(block << STP_QPN_BLOCK_SHIFT));
		u64 owner = entry->udp_only ? 0 : entry->id;

		if (owner == directory->owners[block])
			continue;
		stp_write_once(&directory->users[block], entry->user);
		stp_store_release(&directory->owners[block], owner);
	}
}

void directory_publish(void)
{
	instances_for_each_page(write_owners);
}

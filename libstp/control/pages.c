// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "libstp/control/pages.h"

#include <sched.h>
#include <stdlib.h>

/* A writer that was killed half way leaves the sequence odd for ever. */
#define MAX_READ_ATTEMPTS 100000

void stp_port_page_read(const struct stp_port_page *page, struct stp_port_state *state)
{
	for (int attempt = 0; attempt < MAX_READ_ATTEMPTS; attempt++) {
		u32 sequence = stp_load_acquire(&page->sequence);

		*state = page->state;
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (!(sequence & 1) && sequence == stp_read_once(&page->sequence))
			return;
		sched_yield();
	}
}

void stp_port_page_write(struct stp_port_page *page, const struct stp_port_state *state)
{
	u32 sequence = page->sequence;

	stp_write_once(&page->sequence, sequence + 1);
	stp_write_barrier();
	page->state = *state;
	stp_store_release(&page->sequence, sequence + 2);
}

static int compare_gids(const void *a, const void *b)
{
	return stp_memcmp(a, b, sizeof(struct stp_gid));
}

bool stp_directory_is_local(const struct stp_directory *directory, const struct stp_gid *gid)
{
	bool found = stp_gid_is_zero(gid);

	for (int attempt = 0; attempt < MAX_READ_ATTEMPTS && !found; attempt++) {
		u32 sequence = stp_load_acquire(&directory->sequence);
		u32 count =
			stp_min(stp_read_once(&directory->num_addresses), STP_MAX_LOCAL_ADDRESSES);
		bool is_listed =
			bsearch(gid, directory->addresses, count, sizeof(*gid), compare_gids);

		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (!(sequence & 1) && sequence == stp_read_once(&directory->sequence))
			return is_listed;
		sched_yield();
	}
	return found;
}

u64 stp_directory_owner(const struct stp_directory *directory, u32 own_block, u32 qpn)
{
	u32 block = qpn >> STP_QPN_BLOCK_SHIFT;
	u64 owner = block < STP_NUM_QPN_BLOCKS ? stp_load_acquire(&directory->owners[block]) : 0;

	return owner && stp_load_acquire(&directory->owners[own_block]) &&
			       stp_read_once(&directory->users[block]) ==
				       stp_read_once(&directory->users[own_block])
		       ? owner
		       : 0;
}

void stp_directory_write_addresses(struct stp_directory *directory, struct stp_gid *addresses,
				   u32 count)
{
	u32 sequence = directory->sequence;
	size_t size = count * sizeof(*addresses);

	qsort(addresses, count, sizeof(*addresses), compare_gids);
	if (count == directory->num_addresses && !stp_memcmp(directory->addresses, addresses, size))
		return;
	stp_write_once(&directory->sequence, sequence + 1);
	stp_write_barrier();
	stp_memcpy(directory->addresses, addresses, size);
	stp_write_once(&directory->num_addresses, count);
	stp_store_release(&directory->sequence, sequence + 2);
}

static const struct stp_qp_entry *search_entries(const struct stp_context_page *page, u32 qpn)
{
	u32 count = stp_min(stp_read_once(&page->num_qp_entries), STP_MAX_QPS);

	for (u32 i = 0; i < count; i++)
		if (stp_load_acquire(&page->qp_entries[i].qpn) == qpn)
			return &page->qp_entries[i];
	return NULL;
}

const struct stp_qp_entry *stp_context_page_find_qp(const struct stp_context_page *page, u32 qpn)
{
	u32 place = qpn % STP_ARRAY_SIZE(page->qp_entry_index[0]);

	if (!stp_read_once(&page->has_qp_entry_index))
		return search_entries(page, qpn);
	for (size_t block = 0; block < STP_ARRAY_SIZE(page->qp_entry_index); block++) {
		const struct stp_qp_entry *entry =
			&page->qp_entries[stp_read_once(&page->qp_entry_index[block][place])];

		if (stp_load_acquire(&entry->qpn) == qpn)
			return entry;
	}
	return NULL;
}

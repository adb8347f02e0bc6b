// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "roster.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "directory.h"
#include "libstp/control/names.h"
#include "utils/stpd/base/loop.h"
#include "utils/stpd/base/random.h"
#include "utils/stpd/base/store.h"
#include "utils/stpd/net/blocks.h"
#include "utils/stpd/net/udp_group.h"

#define CHECK_PERIOD  (200 * STP_MSEC)
#define SETTLING_TIME (10 * STP_SEC)

#define for_each_slot(slot) for (u32 slot = 1; (slot) <= STP_MAX_CONTEXTS; (slot)++)

static struct roster_entry *entries;
static struct timer check;
static u64 started_at;

static struct stp_name claim_on(u32 block)
{
	return (struct stp_name){ geteuid(), udp_group_port(), "block", block };
}

static void check_absent(struct timer *timer)
{
	for_each_slot(slot)
	{
		if (!entries[slot].id || !entries[slot].is_absent)
			continue;
		if (stp_name_is_taken(claim_on(entries[slot].first_block)))
			timer_start(timer, CHECK_PERIOD);
		else
			roster_remove(slot);
	}
}

void roster_start(void)
{
	entries = store_memory(STORE_ROSTER, (STP_MAX_CONTEXTS + 1) * sizeof(*entries));
	started_at = stp_now();
	timer_init(&check, check_absent);
	for_each_slot(slot)
	{
		if (entries[slot].id) {
			entries[slot].is_absent = true;
			udp_group_note_lent(slot);
		}
	}
	check_absent(&check);
}

const struct roster_entry *roster_entry(u32 slot)
{
	return &entries[slot];
}

u32 roster_slot_of(u64 id)
{
	for_each_slot(slot)
	{
		if (id && entries[slot].id == id)
			return slot;
	}
	return 0;
}

bool roster_is_empty(void)
{
	for_each_slot(slot)
	{
		if (entries[slot].id)
			return false;
	}
	return true;
}

bool roster_has_seen_leave(u32 block)
{
	const struct roster_entry *entry = &entries[blocks_slot_of(block << STP_QPN_BLOCK_SHIFT)];

	return block && !entry->id && entry->first_block == block &&
	       !stp_name_is_taken(claim_on(block));
}

bool roster_is_settled(void)
{
	return stp_now() - started_at > SETTLING_TIME;
}

/* Packets may still be coming for a slot's last context, and a guest must not see another's. */
static bool is_free_for(u32 slot, uid_t user)
{
	const struct roster_entry *entry = &entries[slot];

	return !entry->id && blocks_slot_of(blocks_first(slot) << STP_QPN_BLOCK_SHIFT) == slot &&
	       (user == geteuid() || !entry->first_block || entry->user == user);
}

/* The id goes last, since stpd may be killed at any point. */
static void enter(u32 slot, u64 id, uid_t user, bool udp_only, u32 first_block)
{
	struct roster_entry *entry = &entries[slot];

	entry->user = user;
	entry->first_block = first_block;
	entry->udp_only = udp_only;
	entry->is_absent = false;
	stp_store_release(&entry->id, id);
}

static u64 new_id(void)
{
	u64 id = (u64)random_number() << 32 | random_number();

	while (!id || roster_slot_of(id))
		id++;
	return id;
}

/* The lowest slot, which keeps the socket group small. */
int roster_add(uid_t user, bool udp_only, int *claim)
{
	for_each_slot(slot)
	{
		if (!is_free_for(slot, user))
			continue;
		*claim = stp_name_take(claim_on(blocks_first(slot)));
		if (*claim == -EADDRINUSE)
			continue;
		if (*claim < 0)
			return *claim;
		enter(slot, new_id(), user, udp_only, blocks_first(slot));
		return (int)slot;
	}
	return -EUSERS;
}

/* For a context that this stpd knows nothing of: one of another store, or of another user's stpd.
 */
static int slot_for_stranger(uid_t user)
{
	for_each_slot(slot)
	{
		if (is_free_for(slot, user))
			return (int)slot;
	}
	return -EUSERS;
}

static int restore_blocks(u32 slot, const struct stp_resumed *resumed)
{
	int error = 0;

	blocks_release(slot);
	for (u32 i = 0; i < resumed->num_blocks && !error; i++) {
		u32 owner = blocks_slot_of(resumed->blocks[i] << STP_QPN_BLOCK_SHIFT);

		error = owner != slot && entries[owner].id
				? -EADDRINUSE
				: blocks_restore(slot, resumed->blocks[i]);
	}
	if (error)
		blocks_release(slot);
	return error ? error : udp_group_steer();
}

int roster_resume(uid_t user, bool udp_only, const struct stp_resumed *resumed, int old_claim,
		  int *claim)
{
	const struct stp_name name = claim_on(resumed->blocks[0]);
	bool has_claim = stp_name_is_of(name, old_claim);
	int slot = (int)roster_slot_of(resumed->id), error;

	if (!resumed->id || !resumed->num_blocks ||
	    resumed->num_blocks > STP_MAX_BLOCKS_PER_CONTEXT)
		return -EINVAL;
	if (slot && !(entries[slot].is_absent && has_claim &&
		      entries[slot].first_block == resumed->blocks[0]))
		return -EEXIST;
	if (!slot)
		slot = slot_for_stranger(user);
	if (slot < 0)
		return slot;
	*claim = has_claim ? fcntl(old_claim, F_DUPFD_CLOEXEC, 0) : stp_name_take(name);
	if (*claim < 0)
		return has_claim ? -errno : *claim;
	error = restore_blocks(slot, resumed);
	if (error) {
		close(*claim);
		return error;
	}
	enter(slot, resumed->id, user, udp_only, resumed->blocks[0]);
	return slot;
}

void roster_remove(u32 slot)
{
	if (blocks_release(slot))
		(void)udp_group_steer();
	entries[slot].id = 0;
	directory_publish();
	udp_group_take_back(slot);
}

void roster_mark_absent(u32 slot)
{
	entries[slot].is_absent = true;
	timer_start(&check, CHECK_PERIOD);
}

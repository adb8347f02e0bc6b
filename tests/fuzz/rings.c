// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A local peer's shared memory: two simulated programs talk through real areas, and the input
 * writes anywhere in them, between the engines' steps and during a copy.
 */
#include <string.h>
#include <unistd.h>

#include "lib/traffic.h"
#include "tests/sim/lib/wrap.h"
#include "libstp/engine/verbs/qp.h"
#include "libstp/user/shm/shares.h"
#include "libstp/os/shm.h"
#include "tests/sim/lib/shm.h"

static int region_memory;
static struct input *during_copy;

static void scribble(struct input *input)
{
	u32 choices = input_number(input, 1), to = choices & 1;
	struct stp_shm_area *area = sim_sides[to].other.rx_ring.area;
	u32 position = sim_sides[to].other.rx_ring.ring.position + input_size(input, 2);
	struct stp_slot *slot = &area->slots[position % STP_SHM_SLOTS];

	switch (choices >> 1 & 7) {
	case 0:
		input_spoil(input, area, offsetof(struct stp_shm_area, grants));
		break;
	case 1:
		input_spoil(input, area->grants, sizeof(area->grants));
		break;
	case 2:
		input_spoil(input, &area->header, sizeof(area->header));
		break;
	case 3:
		input_spoil(input, area->shares, 2 * sizeof(area->shares[0]));
		break;
	case 4:
		input_spoil(input, area->bounce + slot->bounce_offset % (STP_BOUNCE_SIZE - 256),
			    256);
		break;
	case 5:
		slot->kind = input_below(input, STP_SLOT_REWIND + 2);
		if (input_below(input, 2))
			slot->bounce_offset = input_size(input, 32);
		else
			slot->length = input_size(input, 21);
		break;
	case 6:
		*slot = area->slots[(position - input_below(input, 8)) % STP_SHM_SLOTS];
		slot->stamp = position + 1;
		/* fall through */
	default:
		input_spoil(input, slot, sizeof(*slot));
	}
	sim_sides_poll_soon();
}

static u32 batches_sent(void)
{
	return sim_sides[0].batches_sent + sim_sides[1].batches_sent;
}

static void damage(struct input *input)
{
	u32 choices = input_number(input, 1), awaited = batches_sent() + choices % 8;

	if (choices & 8) {
		for (during_copy = input; during_copy && traffic_step();)
			;
		during_copy = NULL;
		return;
	}
	while (batches_sent() != awaited && traffic_step())
		;
	scribble(input);
}

/* The other process goes on while this one copies. memset() has the sanitizer check our list. */
WRAP(int, stp_process_read, struct stp_process *process, struct stp_iovecs ours,
     struct stp_iovecs theirs, u32 length)
{
	if (during_copy)
		scribble(during_copy);
	during_copy = NULL;
	if (sim_below(2))
		stp_tx_ring_help(sim_sides[process == &sim_sides[0].other.process].other.tx_ring);
	for (u32 i = 0; i < ours.count; i++)
		memset(ours.iov[i].iov_base, 0, ours.iov[i].iov_len);
	return __real_stp_process_read(process, ours, theirs, length);
}

/* Where a peer has its own memory written is its own affair, and here that memory is ours too. */
WRAP(int, stp_process_write, struct stp_process *process, struct stp_iovecs ours,
     struct stp_iovecs theirs, u32 length)
{
	static u8 sink[STP_LOCAL_REFERENCE];
	u64 front = 0, room = 0;

	(void)process;
	require(length <= sizeof(sink));
	for (u32 i = 0; i < ours.count; front += ours.iov[i++].iov_len)
		memcpy(sink, ours.iov[i].iov_base, ours.iov[i].iov_len);
	for (u32 i = 0; i < theirs.count; i++)
		room += theirs.iov[i].iov_len;
	require(front == length);
	return room == length ? 0 : -EFAULT;
}

/* With one thread, no copy is ever under way. */
WRAP(void, stp_process_await_copy, const struct stp_process *process, const struct stp_lease *lease,
     u32 state, struct iovec *pieces, u32 count)
{
	(void)process, (void)lease, (void)state, (void)pieces, (void)count;
}

static u32 share(struct stp_named *named, const struct stp_qp *qp, u32 access)
{
	return stp_share_issue(qp, named->entry->key, access, region_memory);
}

static void map(const struct stp_qp *qp, u32 ticket)
{
	struct stp_direct_map_region request = { .ticket = ticket };

	if (!stp_share_take(&sim_side_of(qp->engine)->peers, qp, &request))
		close(request.memory);
}

void fuzz_prepare(void)
{
	region_memory = stp_shm_create("region", KIB);
	require(region_memory >= 0);
}

void fuzz_one(struct input *input)
{
	static const struct medium shared_memory = { damage, share, map };
	u32 choices = input_number(input, 1);
	struct sim_sharing sharing = { .config = sim_default_config(),
				       .can_copy = !(choices & 2),
				       .is_asleep = choices & 1 };

	sharing.config.threshold = 4 * KIB;
	sharing.config.latency = 0;
	sim_begin(1);
	sim_share_host(&sharing);
	traffic_run(input, (struct sim_node *[]){ sim_sides[0].node, sim_sides[1].node },
		    &shared_memory);
	sim_end();
}

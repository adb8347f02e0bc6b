// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "shares.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libstp/engine/verbs/qp.h"

#define FLAGS (STP_LEASE_VALID | STP_LEASE_BUSY)

static u32 places_used(const struct stp_shm_area *area)
{
	return area ? stp_min(stp_load_acquire(&area->num_shares), STP_SHM_SHARES) : 0;
}

static u32 state_of(const struct stp_share *share)
{
	return stp_load_acquire(&share->lease.state);
}

/* The QP's lease under `key`, or else a free place for it, or NULL. */
static struct stp_share *find_place(struct stp_shm_area *area, u32 qpn, u32 key)
{
	u32 used = places_used(area);
	struct stp_share *vacant = NULL;

	for (u32 i = 0; i < used; i++) {
		struct stp_share *share = &area->shares[i];
		u32 state = state_of(share);

		if (state & STP_LEASE_VALID && share->owner_qpn == qpn && share->key == key)
			return share;
		if (!(state & FLAGS))
			vacant = share;
	}
	if (vacant || used == STP_SHM_SHARES)
		return vacant;
	stp_store_release(&area->num_shares, used + 1);
	return &area->shares[used];
}

u32 stp_share_issue(const struct stp_qp *qp, u32 key, u32 access, int memory)
{
	struct stp_shm_area *area = ((struct stp_shm_peer *)qp->route.host_data)->rx_ring.area;
	struct stp_share *share = area ? find_place(area, qp->qpn, key) : NULL;
	struct stat status;

	if (!share || fstat(memory, &status))
		return 0;
	if (!(state_of(share) & STP_LEASE_VALID)) {
		share->owner_qpn = qp->qpn;
		share->holder_qpn = qp->attr.dest_qpn;
		share->key = key;
		share->access = access;
		share->memory = memory;
		share->device = status.st_dev;
		share->inode = status.st_ino;
		area->last_ticket += STP_LEASE_TICKET_STEP;
		stp_store_release(&share->lease.state, area->last_ticket | STP_LEASE_VALID);
	}
	return state_of(share) & ~FLAGS;
}

static bool is_the_memory(const struct stat *status, const struct stp_share *share)
{
	return S_ISREG(status->st_mode) && status->st_dev == share->device &&
	       status->st_ino == share->inode;
}

/* The number may mean another file by now, and merely opening some files has effects. */
static int open_memory(const struct stp_process *owner, const struct stp_share *share)
{
	int mode = share->access & STP_ACCESS_REMOTE_CHANGE ? O_RDWR : O_RDONLY;
	struct stat status;
	char path[64];
	int place, fd = -1;

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", owner->page->thread_id, share->memory);
	place = open(path, O_PATH | O_CLOEXEC);
	if (place < 0)
		return -errno;
	snprintf(path, sizeof(path), "/proc/thread-self/fd/%d", place);
	if (!fstat(place, &status) && is_the_memory(&status, share))
		fd = open(path, mode | O_CLOEXEC);
	close(place);
	return fd < 0 ? -EACCES : fd;
}

static struct stp_share *find_ticket(struct stp_shm_area *area, u32 ticket)
{
	for (u32 i = 0; i < places_used(area); i++)
		if ((state_of(&area->shares[i]) & ~STP_LEASE_BUSY) == (ticket | STP_LEASE_VALID))
			return &area->shares[i];
	return NULL;
}

int stp_share_take(const struct stp_shm_peers *peers, const struct stp_qp *qp,
		   struct stp_direct_map_region *map)
{
	const struct stp_shm_peer *peer = qp->route.host_data;
	struct stp_share *share;

	if (!qp->route.link || !stp_link_is_local(qp->route.link) || peer->is_gone ||
	    qp->attr.state == STP_QP_ERR ||
	    peer->process.page->pid_namespace != peers->own_page->pid_namespace)
		return -ENOTCONN;
	share = find_ticket(peer->tx_ring->area, map->ticket);
	if (!share)
		return -ENOENT;
	map->memory = open_memory(&peer->process, share);
	map->lease = (uintptr_t)&share->lease;
	map->owner = (uintptr_t)&peer->process.page->alive;
	return map->memory < 0 ? map->memory : 0;
}

/* Returns whether the holder is in mid-copy. */
static bool forfeit(struct stp_share *share)
{
	u32 state = state_of(share);

	return state & STP_LEASE_BUSY &&
	       __atomic_compare_exchange_n(&share->lease.state, &state,
					   state + STP_LEASE_TICKET_STEP, false, __ATOMIC_SEQ_CST,
					   __ATOMIC_SEQ_CST) &&
	       !kill(stp_read_once(&share->lease.holder), 0);
}

bool stp_shares_forfeit(const struct stp_shm_peers *peers, u32 key)
{
	const struct stp_shm_peer *peer;
	bool may_write = false;

	stp_list_for_each(peer, &peers->list, node) {
		struct stp_shm_area *issued = peer->rx_ring.area;

		for (u32 i = 0; i < places_used(issued); i++)
			if (issued->shares[i].key == key && forfeit(&issued->shares[i]))
				may_write |= issued->shares[i].access & STP_ACCESS_REMOTE_CHANGE;
	}
	return may_write;
}

void stp_shares_revoke(struct stp_shm_peer *peer, const struct stp_qp *qp, u32 key)
{
	struct stp_shm_area *issued = peer->rx_ring.area;
	struct stp_shm_area *held = qp && peer->tx_ring ? peer->tx_ring->area : NULL;

	for (u32 i = 0; i < places_used(held); i++)
		if (held->shares[i].holder_qpn == qp->qpn)
			stp_lease_invalidate(&held->shares[i].lease);
	for (u32 i = 0; i < places_used(issued); i++) {
		struct stp_share *share = &issued->shares[i];

		if (qp ? share->owner_qpn == qp->qpn : share->key == key)
			stp_lease_revoke(&share->lease, &peer->process, NULL, 0);
	}
}

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Waking a receiver takes about ten times as long as a system call. So a receiver that has accepted
 * a short WRITE publishes a write grant, which holds the bounds of that key for that QP. While its
 * device is asleep, the sender checks later WRITEs against the grant and makes them itself, with
 * process_vm_writev(). A backlog goes through the ring, where one wake-up serves all of it.
 */
#ifndef STP_USER_SHM_WRITE_GRANTS_H
#define STP_USER_SHM_WRITE_GRANTS_H

#include "rx_ring.h"

static inline struct stp_write_grant *stp_write_grant_for(struct stp_shm_area *area, u32 qpn,
							  u32 key)
{
	return &area->grants[(qpn + key) % STP_SHM_WRITE_GRANTS];
}

static inline bool stp_write_grant_is_issued(const struct stp_rx_ring *rx_ring, u32 qpn, u32 key)
{
	const struct stp_write_grant *grant = stp_write_grant_for(rx_ring->area, qpn, key);

	return stp_read_once(&grant->lease.state) && grant->qpn == qpn && grant->key == key;
}

/* Receiver: allows further WRITEs like this one, if the engine would accept them. */
void stp_write_grant_issue(struct stp_rx_ring *rx_ring, const struct stp_packet *write);

/*
 * Receiver: see stp_host_revoke(); with neither a QP nor a key, all of them. On return the sender
 * writes no more under those grants.
 */
void stp_write_grants_revoke(struct stp_rx_ring *rx_ring, const struct stp_qp *qp, u32 key);

/*
 * Sender: whether the request at `sq.next` has another behind it, or an unfinished one before it.
 * As for the send queue's capacity, a request is finished once its completion, or a later one, has
 * been polled. Other QPs' completions count too, so that a backlog may be spread over many QPs.
 */
bool stp_has_backlog(struct stp_qp *qp);

/* Sender: returns false if it has no grant for this WRITE, or the copy fails. */
bool stp_write_grant_use(struct stp_shm_area *area, struct stp_process *process,
			 const struct stp_packet *write);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Waking a receiver takes about ten times as long as a system call. So a receiver that has accepted
 * a short WRITE publishes a permit, which holds the bounds of that key for that QP. While its
 * device is asleep, the sender checks later WRITEs against the permit and makes them itself, with
 * process_vm_writev(). A backlog goes through the ring, where one wake-up serves all of it.
 */
#ifndef STP_USER_SHM_PERMITS_H
#define STP_USER_SHM_PERMITS_H

#include "rx_ring.h"

static inline struct stp_permit *stp_permit_for(struct stp_channel *channel, u32 qpn, u32 key)
{
	return &channel->permits[(qpn + key) % STP_CHANNEL_PERMITS];
}

static inline bool stp_permit_is_issued(const struct stp_rx_ring *rx_ring, u32 qpn, u32 key)
{
	const struct stp_permit *permit = stp_permit_for(rx_ring->channel, qpn, key);

	return stp_read_once(&permit->lease.state) && permit->qpn == qpn && permit->key == key;
}

/* Receiver: permits further WRITEs like this one, if the engine would accept them. */
void stp_permit_issue(struct stp_rx_ring *rx_ring, const struct stp_packet *write);

/*
 * Receiver: see stp_host_revoke(); with neither a QP nor a key, all of them. On return the sender
 * writes no more under those permits.
 */
void stp_permits_revoke(struct stp_rx_ring *rx_ring, const struct stp_qp *qp, u32 key);

/*
 * Sender: whether the request at `sq.next` has another behind it, or an unfinished one before it.
 * As for the send queue's capacity, a request is finished once its completion, or a later one, has
 * been polled. Other QPs' completions count too, so that a backlog may be spread over many QPs.
 */
bool stp_has_backlog(struct stp_qp *qp);

/* Sender: returns false if it has no permit for this WRITE, or the copy fails. */
bool stp_permit_use(struct stp_channel *channel, struct stp_process *process,
		    const struct stp_packet *write);

#endif

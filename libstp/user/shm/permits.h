/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A permit is the receiver's standing verdict on WRITEs to one QP under one key. With it the
 * sender makes a lone short WRITE itself, in one system call, rather than wake the receiver.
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

/* Sender: returns false if it has no permit for this WRITE, or the copy fails. */
bool stp_permit_use(struct stp_channel *channel, struct stp_process *process,
		    const struct stp_packet *write);

#endif

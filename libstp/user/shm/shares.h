/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A share lets a peer map a persistent region, under a lease. It lies in the area from its holder
 * to its owner. The holder reaches the memory by opening the owner's descriptor through /proc.
 */
#ifndef STP_USER_SHM_SHARES_H
#define STP_USER_SHM_SHARES_H

#include "libstp/engine/abi/direct.h"
#include "peers.h"

/* Owner: see stp_named_ops.share(). `memory` stays open until the key is revoked. */
u32 stp_share_issue(const struct stp_qp *qp, u32 key, u32 access, int memory);

/* Holder: fails if the lease has ended, or this process may not see the owner's descriptors. */
int stp_share_take(const struct stp_shm_peers *peers, const struct stp_qp *qp,
		   struct stp_direct_map_region *map);

/* Either end: see stp_host_revoke(). */
void stp_shares_revoke(struct stp_shm_peer *peer, const struct stp_qp *qp, u32 key);

/*
 * Owner, once `key` is revoked: fails the copies that were not waited for. Returns whether one of
 * them may yet write.
 */
bool stp_shares_forfeit(const struct stp_shm_peers *peers, u32 key);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which UD QPs are attached to which multicast groups. Joining on the network is the host's. */
#ifndef STP_ENGINE_TRANSPORT_MULTICAST_H
#define STP_ENGINE_TRANSPORT_MULTICAST_H

#include "stage_lists.h"

struct stp_engine;

/* Attaching twice is the same as once. */
int stp_multicast_attach(struct stp_qp *qp, const struct stp_gid *gid);
int stp_multicast_detach(struct stp_qp *qp, const struct stp_gid *gid);
bool stp_multicast_has_members(struct stp_engine *engine, const struct stp_gid *gid);
void stp_multicast_detach_all(struct stp_qp *qp);

/* Returns false if no QP is attached to the batch's destination. */
bool stp_multicast_receive(struct stp_engine *engine, struct stp_batch batch);

static inline bool stp_gid_is_multicast(const struct stp_gid *gid)
{
	return stp_gid_is_ipv4(gid) ? (gid->raw[12] & 0xf0) == 0xe0 : gid->raw[0] == 0xff;
}

#endif

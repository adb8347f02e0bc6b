/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The LIDs that stand for other machines' addresses. They are stored with the totals. */
#ifndef STPD_COUNTERS_PEER_LIDS_H
#define STPD_COUNTERS_PEER_LIDS_H

#include "libstp/engine/base/base.h"

/* Returns the address's LID, giving it one if it has none, or a negative errno. */
int peer_lid_of(const struct stp_gid *address);

bool peer_lid_address(u16 lid, struct stp_gid *address);

#endif

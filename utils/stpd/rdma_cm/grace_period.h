/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Some servers close a listener and later open another on its port, with nothing but the slowness
 * of a card to keep their client from coming first. So while the channel of a closed listener that
 * has served stays open, the first requests for its port are dropped, to be sent again, and only
 * those that come half a second later are rejected.
 */
#ifndef STPD_RDMA_CM_GRACE_PERIOD_H
#define STPD_RDMA_CM_GRACE_PERIOD_H

#include "libstp/engine/base/list.h"

struct grace_period {
	struct stp_list link;
	u64 service_id;
	u64 end; /* zero until a request has come */
};

void grace_period_init(struct grace_period *grace_period);
void grace_period_open(struct grace_period *grace_period, u64 service_id);
void grace_period_close(struct grace_period *grace_period);

/* Whether a request that has found no listener should wait for one. */
bool grace_period_defers(u64 service_id, u64 now);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Some servers close a listener and later open another on its port, with nothing but the slowness
 * of a card to keep their client from coming first. So while the channel of a closed listener that
 * has served stays open, the first requests for its port are dropped, to be sent again, and only
 * those that come half a second later are rejected.
 */
#ifndef STPD_RDMA_CM_VACANCY_H
#define STPD_RDMA_CM_VACANCY_H

#include "libstp/engine/base/list.h"

struct vacancy {
	struct stp_list link;
	u64 service_id;
	u64 end; /* zero until a request has come */
};

void vacancy_init(struct vacancy *vacancy);
void vacancy_open(struct vacancy *vacancy, u64 service_id);
void vacancy_close(struct vacancy *vacancy);

/* Whether a request that has found no listener should wait for one. */
bool vacancy_defers(u64 service_id, u64 now);

#endif

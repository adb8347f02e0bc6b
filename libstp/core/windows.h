/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Memory windows: keys that a send queue binds to part of a region, and invalidates. */
#ifndef STP_CORE_WINDOWS_H
#define STP_CORE_WINDOWS_H

#include "keys.h"

int stp_window_create(struct stp_pd *pd, enum stp_key_kind kind, u32 *key);
int stp_window_destroy(struct stp_engine *engine, u32 key);

bool stp_window_bind(struct stp_qp *qp, const struct stp_send_wqe *wqe);

/* Only a bound type 2 window can be invalidated, and by the peer only through its own QP. */
bool stp_window_can_invalidate(const struct stp_qp *qp, u32 key, bool by_peer);
void stp_window_invalidate(struct stp_engine *engine, u32 key);

/* Invalidates the type 2 windows that are bound through `qp`. */
void stp_windows_release(struct stp_qp *qp);

#endif

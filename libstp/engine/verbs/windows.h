/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Keys that a send queue binds and invalidates: memory windows, which are bound to part of a
 * region, and fast regions, which are bound to pages of their own.
 */
#ifndef STP_ENGINE_VERBS_WINDOWS_H
#define STP_ENGINE_VERBS_WINDOWS_H

#include "keys.h"

int stp_window_create(struct stp_pd *pd, enum stp_key_kind kind, u32 *key);
int stp_fast_region_create(struct stp_pd *pd, void *pages, u32 *key);

/* For either kind. */
int stp_window_destroy(struct stp_engine *engine, u32 key);

/* For a fast region, `bind.region` is the host's address of the first byte. */
bool stp_window_bind(struct stp_qp *qp, const struct stp_send_wqe *wqe);

/* Whether the request registers a fast region, which no earlier request can be using. */
bool stp_window_bind_is_fresh(struct stp_engine *engine, const struct stp_send_wqe *wqe);

/*
 * Of windows, only a bound one of type 2 can be invalidated, and by the peer only through its own
 * QP. The peer may invalidate a fast region that it has access to.
 */
bool stp_window_can_invalidate(const struct stp_qp *qp, u32 key, bool by_peer);
void stp_window_invalidate(struct stp_engine *engine, u32 key);

/* Invalidates the type 2 windows that are bound through `qp`. */
void stp_windows_release(struct stp_qp *qp);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Opening a peer's region by name. The question changes nothing, so it stands outside the QP's
 * sequence of requests, and is simply asked again until it is answered.
 */
#ifndef STP_ENGINE_EXTENSIONS_REGIONS_OPENING_H
#define STP_ENGINE_EXTENSIONS_REGIONS_OPENING_H

#include "libstp/engine/abi/direct.h"
#include "libstp/engine/verbs/extension.h"

extern const struct stp_extension stp_regions_extension;

/*
 * For hosts, who call it again for as long as it returns -EAGAIN (no answer yet) or -ENOTCONN (the
 * peer has not shown that it is one of ours). A QP has one question at a time. On success it has
 * filled in the region, and `ticket` with what the owner's host said when it shared it.
 */
int stp_opening_poll(struct stp_qp *qp, struct stp_direct_open_region *open);

#endif

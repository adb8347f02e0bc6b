/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * FLUSH at the responder. One that waits for the host stays the expected request, so nothing
 * acknowledges it, and no later request takes effect, until its bytes are durable.
 */
#ifndef STP_ENGINE_EXTENSIONS_REGIONS_FLUSH_H
#define STP_ENGINE_EXTENSIONS_REGIONS_FLUSH_H

#include "libstp/engine/transport/responder.h"
#include "named.h"

/* Every earlier request must have landed. Gives STP_PENDING if it has asked the host to sync. */
enum stp_verdict stp_flush_begin(struct stp_qp *qp, const struct stp_packet *packet);

/* For hosts: the end of each sync that was begun, even if its QP or its name has gone since. */
void stp_flush_finish(struct stp_engine *engine, struct stp_named *named,
		      const struct stp_sync *sync, bool succeeded);

#endif

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Connections that wait while the harness does something to them, and must work afterwards. */
#include <inttypes.h>
#include <stdio.h>

#include "../scenario.h"

static void prove_working(struct bundle *bundle)
{
	run_basic_transfers(bundle, SHORT_MESSAGE);
	run_basic_transfers(bundle, LONG_MESSAGE);
}

SCENARIO(driven, idle)
{
	struct bundle bundle = bundle_open(self, NULL);

	prove_working(&bundle);
	pause_for_harness("");
	barrier(self);
	prove_working(&bundle);
	bundle_close(&bundle);
}

/* The target prints what a WRITE with PSN 0 needs, so that a stray packet has just one flaw. */
SCENARIO(driven, stray_packets)
{
	struct bundle bundle = bundle_open(self, NULL);
	struct buffer bait = buffer_create(self, SHORT_MESSAGE);
	char details[64];

	if (!self->initiator) {
		snprintf(details, sizeof(details), "%u %" PRIuPTR " %u",
			 bundle.connection[0]->qp->qp_num, (uintptr_t)bait.bytes, bait.mr->rkey);
		pause_for_harness(details);
	}
	barrier(self);
	prove_working(&bundle);
	blank_check(bait.bytes, bait.length, "the buffer that the stray packets named");
	buffer_destroy(&bait);
	bundle_close(&bundle);
}

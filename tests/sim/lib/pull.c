// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* No simulated link is local, but a test may make up a reference: the address of its bytes. */
#include <string.h>

#include "host.h"
#include "libstp/engine/verbs/host.h"
#include "world.h"

/* A refusal may come before any of the spans. */
int stp_host_pull_part(struct stp_engine *engine, const struct stp_packet *packet, u32 offset,
		       const struct stp_span *spans, u32 count)
{
	(void)engine;
	assert_in_range(count, 1, STP_MAX_SGE);
	for (u32 i = 0; i < count; offset += spans[i++].length) {
		u8 *to = sim_span_bytes(&spans[i]);

		assert_in_range(offset + spans[i].length, 1, packet->length);
		if (!to || sim_chance(sim_host.refusals))
			return -EFAULT;
		memcpy(to, (const u8 *)packet->reference + offset, spans[i].length);
	}
	return 0;
}

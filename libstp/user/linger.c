// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "linger.h"

#include <poll.h>

#include "libstp/os/cancel.h"
#include "libstp/os/clock.h"

#define LONGEST_LINGER (250 * STP_MSEC)

void stp_linger(struct stp_context *context)
{
	STP_NO_CANCEL;
	struct stp_engine *engine = &context->engine;
	struct pollfd socket = { .fd = context->receiver.fd, .events = POLLIN };
	u64 end = stp_now() + LONGEST_LINGER;

	while (context->peers.count && socket.fd >= 0 && engine->now < end) {
		bool is_delivering = stp_peers_hurry(&context->peers);

		stp_engine_transmit(engine);
		if (!is_delivering)
			break;
		poll(&socket, 1, 1);
		stp_engine_set_time(engine, stp_now());
		stp_receiver_drain(&context->receiver);
		stp_engine_run_timers(engine);
	}
	if (context->peers.count) {
		stp_peers_take_leave(&context->peers);
		stp_engine_transmit(engine);
	}
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "takeover.h"

#include <unistd.h>

#include "libstp/control/names.h"
#include "libstp/os/clock.h"
#include "server.h"
#include "utils/stpd/base/loop.h"
#include "utils/stpd/base/store.h"

#define CHECK_PERIOD (10 * STP_MSEC)

/* All who have the store may be stopped. stpd then starts afresh, and they join it later. */
#define LONGEST_WAIT (3 * STP_SEC)

bool takeover_is_due(u16 udp_port)
{
	return store_socket() < 0 && stp_store_name_is_taken(geteuid(), udp_port);
}

static void end_period(struct timer *timer)
{
	(void)timer;
	loop_stop();
}

void takeover_await_store(u16 udp_port)
{
	u64 end = stp_now() + LONGEST_WAIT;
	struct timer period;

	timer_init(&period, end_period);
	server_defer_requests();
	do
		timer_start(&period, CHECK_PERIOD);
	while (!loop_run() && takeover_is_due(udp_port) && stp_now() < end);
	timer_stop(&period);
	server_serve_requests();
}

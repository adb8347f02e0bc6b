// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ticker.h"

#include "libstp/os/clock.h"

void ticker_start(struct ticker *ticker)
{
	sigemptyset(&ticker->stops);
	sigaddset(&ticker->stops, SIGINT);
	sigaddset(&ticker->stops, SIGTERM);
	if (ticker->rounds != 1)
		sigprocmask(SIG_BLOCK, &ticker->stops, NULL);
	ticker->due = stp_now();
}

bool ticker_wait(struct ticker *ticker)
{
	if (ticker->rounds && !--ticker->rounds)
		return false;
	ticker->due = stp_max(ticker->due + ticker->interval, stp_now());
	do {
		u64 left = stp_excess(ticker->due, stp_now());
		struct timespec limit = { (time_t)(left / STP_SEC), (long)(left % STP_SEC) };

		if (sigtimedwait(&ticker->stops, NULL, &limit) > 0)
			return false;
	} while (stp_now() < ticker->due);
	return true;
}

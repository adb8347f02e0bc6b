// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "stpd.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>

#include "input.h"
#include "utils/stpd/net/blocks.h"
#include "utils/stpd/contexts/context.h"
#include "utils/stpd/counters/counter_files.h"
#include "utils/stpd/base/lifetime.h"
#include "utils/stpd/base/store.h"
#include "utils/stpd/contexts/roster.h"
#include "utils/stpd/device/shared_debug.h"
#include "utils/stpd/guests.h"
#include "utils/stpd/qp1.h"
#include "utils/stpd/net/qp1_sender.h"
#include "utils/stpd/rdma_cm/rdma_cm.h"
#include "utils/stpd/server.h"
#include "utils/stpd/net/udp_group.h"
#include "tests/sim/lib/wrap.h"

/* More in one call of stpd_run_for() would keep a real stpd busy for good. */
#define MAX_WAKES 1000000

struct sent_mad sent_mads[MAX_SENT_MADS];
u32 num_sent_mads;

static u64 now = STP_SEC, stop_at;
static u32 wakes, random_state;

WRAP(int, clock_gettime, clockid_t clock, struct timespec *time)
{
	if (clock != CLOCK_MONOTONIC)
		return __real_clock_gettime(clock, time);
	*time = (struct timespec){ now / STP_SEC, now % STP_SEC };
	return 0;
}

/* An error is the one way to end loop_run() that lets it run again. */
WRAP(int, epoll_wait, int poll, struct epoll_event *events, int room, int timeout_ms)
{
	int count = __real_epoll_wait(poll, events, room, 0);

	require(++wakes < MAX_WAKES);
	if (count)
		return count;
	if (timeout_ms >= 0 && now + timeout_ms * STP_MSEC <= stop_at) {
		now += timeout_ms * STP_MSEC;
		return 0;
	}
	now = stop_at;
	errno = ECANCELED;
	return -1;
}

WRAP(ssize_t, getrandom, void *bytes, size_t size, unsigned int flags)
{
	(void)flags;
	for (size_t i = 0; i < size; i++)
		((u8 *)bytes)[i] = (random_state = random_state * 1103515245 + 12345) >> 16;
	return size;
}

bool qp1_may_turn_back(const struct stp_gid *source, const struct stp_gid *destination,
		       const u8 mad[STP_MAD_SIZE])
{
	(void)source, (void)destination, (void)mad;
	return true;
}

void qp1_send_to(const struct stp_gid *source, const struct stp_gid *destination, u32 qpn,
		 const u8 mad[STP_MAD_SIZE])
{
	struct sent_mad sent = { .source = *source, .destination = *destination };

	require(qpn <= STP_24_BITS);
	memcpy(sent.bytes, mad, STP_MAD_SIZE);
	if (num_sent_mads < MAX_SENT_MADS)
		sent_mads[num_sent_mads++] = sent;
}

void qp1_solicit(const struct stp_gid *source, const struct stp_gid *destination)
{
	(void)source, (void)destination;
}

void stpd_start(void)
{
	const struct stp_settings settings = { .udp_port = STP_ROCE_PORT };
	struct stp_fds counters;

	signal(SIGPIPE, SIG_IGN);
	require(!loop_init() && !server_start(STP_DAEMON, &settings, request_serve) &&
		!totals_start(&settings));
	blocks_init();
	shared_debug_start();
	udp_group_init(settings.udp_port, qp1_receive);
	roster_start();
	counters = totals_files();
	require(!guests_start() && !store_create(settings.udp_port, &counters));
	rdma_cm_start(settings.udp_port);
	require(!instances_start(contexts_announce_port) && !counter_files_start());
	require(!udp_group_open());
	lifetime_start();
}

void stpd_run_for(u64 duration)
{
	stop_at = now + duration;
	wakes = 0;
	require(loop_run() == -ECANCELED);
}

void stpd_reseed(void)
{
	random_state = 0;
}

void qp1_send_ack(const struct stp_qp_summary *qp, u32 psn, u32 msn)
{
	(void)qp, (void)psn, (void)msn;
}

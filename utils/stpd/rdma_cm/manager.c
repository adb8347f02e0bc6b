// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "manager.h"

#include <stdlib.h>
#include <string.h>

#include "connect.h"
#include "libstp/os/clock.h"
#include "ports.h"
#include "rdma_cm.h"
#include "utils/stpd/device/addresses.h"
#include "utils/stpd/device/guid.h"
#include "utils/stpd/net/qp1_sender.h"
#include "utils/stpd/base/random.h"
#include "utils/stpd/counters/totals.h"

struct local_mad {
	struct stp_list link;
	struct stp_cm_ends ends; /* as its receiver sees them */
	u8 mad[STP_MAD_SIZE];
};

struct stp_cm manager;
static struct stp_list local_mads = { &local_mads, &local_mads };
static struct timer deadline;

static void send_mad(struct stp_cm *cm, const struct stp_cm_ends *ends, const u8 mad[STP_MAD_SIZE])
{
	struct local_mad *local;

	(void)cm;
	if (!addresses_find(&ends->remote)) {
		qp1_send(&ends->local, &ends->remote, mad);
		return;
	}
	local = qp1_may_turn_back(&ends->local, &ends->remote, mad) ? malloc(sizeof(*local)) : NULL;
	if (!local)
		return;
	local->ends = (struct stp_cm_ends){ .local = ends->remote, .remote = ends->local };
	memcpy(local->mad, mad, STP_MAD_SIZE);
	stp_list_append(&local_mads, &local->link);
}

void manager_enter(void)
{
	manager.now = stp_now();
}

void manager_leave(void)
{
	struct local_mad *local, *following;

	while (!stp_list_empty(&local_mads)) {
		stp_list_for_each_safe(local, following, &local_mads, link) {
			stp_list_remove(&local->link);
			stp_cm_receive(&manager, &local->ends, local->mad);
			free(local);
		}
	}
	if (stp_cm_deadline(&manager) == STP_NEVER)
		timer_stop(&deadline);
	else
		timer_start(&deadline, stp_excess(stp_cm_deadline(&manager), manager.now));
}

static void deadline_reached(struct timer *timer)
{
	(void)timer;
	manager_enter();
	stp_cm_expire(&manager);
	manager_leave();
}

void rdma_cm_start(void)
{
	static const struct stp_cm_ops ops = { send_mad, connect_take_request, connect_report,
					       totals_count };

	stp_cm_init(&manager, &ops, node_guid(), random_number());
	timer_init(&deadline, deadline_reached);
	ports_init();
}

void rdma_cm_receive(const struct stp_cm_ends *ends, const u8 mad[STP_MAD_SIZE])
{
	manager_enter();
	stp_cm_receive(&manager, ends, mad);
	manager_leave();
}

void rdma_cm_bounce(const struct stp_gid *remote, const u8 mad[STP_MAD_SIZE])
{
	manager_enter();
	stp_cm_bounce(&manager, &(struct stp_cm_ends){ .remote = *remote }, mad);
	manager_leave();
}

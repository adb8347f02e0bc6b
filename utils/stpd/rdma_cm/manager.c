// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "manager.h"

#include <stdlib.h>
#include <string.h>

#include "channel.h"
#include "connect.h"
#include "libstp/os/clock.h"
#include "ports.h"
#include "rdma_cm.h"
#include "takeover.h"
#include "utils/stpd/device/addresses.h"
#include "utils/stpd/device/guid.h"
#include "utils/stpd/net/qp1_sender.h"
#include "utils/stpd/base/random.h"
#include "utils/stpd/counters/totals.h"

struct outgoing {
	struct stp_list link;
	struct stp_cm_ends ends;
	u8 mad[STP_MAD_SIZE];
};

struct stp_cm manager;
static struct stp_list outgoing = { &outgoing, &outgoing };
static struct timer deadline;

static void queue_mad(struct stp_cm *cm, const struct stp_cm_ends *ends, const u8 mad[STP_MAD_SIZE])
{
	struct outgoing *item = malloc(sizeof(*item));

	(void)cm;
	if (!item)
		return;
	item->ends = *ends;
	memcpy(item->mad, mad, STP_MAD_SIZE);
	stp_list_append(&outgoing, &item->link);
}

static void send_mad(const struct stp_cm_ends *ends, const u8 mad[STP_MAD_SIZE])
{
	const struct stp_cm_ends mirrored = { .local = ends->remote, .remote = ends->local };

	if (!addresses_find(&ends->remote))
		qp1_send(&ends->local, &ends->remote, mad);
	else if (qp1_may_turn_back(&ends->local, &ends->remote, mad))
		stp_cm_receive(&manager, &mirrored, mad);
}

static void note_change(struct stp_cm_connection *connection)
{
	id_note_change(connection->owner);
}

void manager_enter(void)
{
	manager.now = stp_now();
}

void manager_deliver(void)
{
	struct outgoing *item, *following;

	ids_save();
	while (!stp_list_empty(&outgoing)) {
		stp_list_for_each_safe(item, following, &outgoing, link) {
			stp_list_remove(&item->link);
			send_mad(&item->ends, item->mad);
			free(item);
			ids_save();
		}
	}
}

void manager_leave(void)
{
	manager_deliver();
	if (stp_cm_deadline(&manager) == STP_NEVER)
		timer_stop(&deadline);
	else
		timer_start(&deadline, stp_excess(stp_cm_deadline(&manager), manager.now));
	channels_signal();
}

static void deadline_reached(struct timer *timer)
{
	(void)timer;
	manager_enter();
	stp_cm_expire(&manager);
	manager_leave();
}

void rdma_cm_start(u16 udp_port)
{
	static const struct stp_cm_ops ops = { queue_mad, connect_take_request, connect_report,
					       totals_count, note_change };

	stp_cm_init(&manager, &ops, node_guid(), random_number());
	timer_init(&deadline, deadline_reached);
	ports_init();
	takeover_start(udp_port);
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

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "takeover.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "device.h"
#include "libstp/control/client.h"
#include "manager.h"
#include "ports.h"
#include "rdma_cm.h"
#include "resolve.h"
#include "utils/stpd/base/random.h"
#include "utils/stpd/device/addresses.h"

#define FIRST_INTERVAL	 (2 * STP_MSEC)
#define LONGEST_INTERVAL STP_SEC
#define PORT_HOLD	 (2 * STP_SEC)

/* As /proc/net/unix shows the names: of any stpd's programs, and of this one's. */
static char any_prefix[sizeof(struct sockaddr_un) + 8], own_prefix[sizeof(any_prefix) + 16];
static struct timer next_look;
static u64 started, interval;

static bool scan_for_absent(void)
{
	FILE *sockets = fopen("/proc/net/unix", "re");
	bool found = false;
	char line[256];

	if (!sockets)
		return false;
	while (!found && fgets(line, sizeof(line), sockets))
		found = strstr(line, any_prefix) && !strstr(line, own_prefix);
	(void)fclose(sockets);
	return found;
}

/* The list can skip a line when another socket closes while it is read. */
static bool any_is_absent(void)
{
	for (int scan = 0; scan < 2; scan++) {
		if (scan_for_absent())
			return true;
	}
	return false;
}

/* A program that died along with the last stpd had nobody to say farewell for it. */
static void check_local_peer(const struct id *id, void *unused)
{
	(void)unused;
	if (id->connection && addresses_find(&id->record.ends.remote))
		stp_cm_check_other_end(id->connection);
}

static void look(struct timer *timer)
{
	if (any_is_absent()) {
		interval = stp_min(2 * interval, LONGEST_INTERVAL);
		timer_start(timer, interval);
		return;
	}
	manager_enter();
	manager.awaits_restores = false;
	rdma_cm_for_each_id(check_local_peer, NULL);
	manager_leave();
}

void takeover_start(u16 udp_port)
{
	struct sockaddr_un address;

	stp_control_address(udp_port, &address);
	(void)snprintf(any_prefix, sizeof(any_prefix), "@%s/cm-", address.sun_path + 1);
	(void)snprintf(own_prefix, sizeof(own_prefix), "%s%08x-", any_prefix, random_number());
	started = stp_now();
	interval = FIRST_INTERVAL;
	timer_init(&next_look, look);
	manager.awaits_restores = any_is_absent();
	if (manager.awaits_restores)
		timer_start(&next_look, interval);
}

void takeover_name_socket(char *name, size_t size)
{
	static u32 serial;

	(void)snprintf(name, size, "%s%u", own_prefix + 1, serial++);
}

bool takeover_holds_ports(void)
{
	return manager.awaits_restores && stp_now() - started < PORT_HOLD;
}

static void restore_port(struct id *id)
{
	int error = ports_restore(id);

	/* An ID that has got further needs its port no more. */
	if (error && id->record.state <= STP_CM_ID_LISTENING) {
		id->record.state = STP_CM_ID_IDLE;
		id_post_event(id, STP_UCM_ADDR_ERROR, -EADDRINUSE, NULL);
	}
}

static void restore_connection(struct id *id)
{
	struct stp_cm_record *record = &id->record;

	id->connection = stp_cm_restore(&manager, &record->ends, &record->connection, id);
	if (!id->connection && !record->listener)
		id_post_event(id, STP_UCM_DISCONNECTED, -ECONNRESET, NULL);
}

void takeover_restore(struct cm_session *session, u32 handle)
{
	const struct stp_cm_cell *cell = &session->memory->cells[handle];
	u32 version = stp_load_acquire(&cell->version);
	struct stp_cm_record record;
	struct channel *channel;
	struct id *id;

	/* A cell that was empty when the session began is among the free ones. */
	if (!version || session->entries[handle].is_free)
		return;
	record = cell->records[version % 2];
	stp_compiler_barrier();
	channel = channel_get(session, record.channel);
	id = channel ? id_create(channel, handle) : NULL;
	if (!id)
		return;
	id->record = record;
	if (record.is_destroyed || record.state > STP_CM_ID_ENDED)
		id->record.state = STP_CM_ID_ENDED;
	id->events_published = record.num_events;
	id_read_options(id);
	if (id_has_device(id))
		(void)device_find(session, &record.ends, address_scope(&record.source),
				  &id->record.device);
	if (record.has_port && record.state != STP_CM_ID_IDLE &&
	    id->record.state != STP_CM_ID_ENDED)
		restore_port(id);
	if (id->record.state >= STP_CM_ID_CONNECTING && record.has_connection)
		restore_connection(id);
	else if (id->record.state == STP_CM_ID_RESOLVING)
		resolve_start(id);
	if (stp_read_once(&cell->guard) & STP_CM_DESTROYED)
		id_end(id);
	id_note_change(id);
}

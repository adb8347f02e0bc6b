// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "shared_debug.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "libstp/control/taps.h"
#include "libstp/os/clock.h"
#include "instance.h"
#include "utils/stpd/base/store.h"

#define OWN_SLOT 0

static struct stp_shared_debug *shared_debug;
static int last_tap_id;

static struct {
	int memory;
	struct stp_record_ring ring;
} taps[STP_MAX_TAPS];

/* Faults outlast an stpd that dies. Taps end with their connections. */
void shared_debug_start(void)
{
	shared_debug = store_memory(STORE_DEBUG, sizeof(*shared_debug));
	memset(shared_debug->taps, 0, sizeof(shared_debug->taps));
}

const struct stp_shared_debug *shared_debug_current(void)
{
	return shared_debug;
}

static void publish(void)
{
	shared_debug->number++;
	instances_refresh();
}

int shared_debug_update(const struct stp_debug_update *update)
{
	if (!stp_debug_update_is_valid(update))
		return -EINVAL;
	stp_debug_config_update(&shared_debug->config, update);
	if (update->changes & STP_CHANGE_QP_ERROR) {
		shared_debug->qp_errors++;
		shared_debug->failed = update->config.faulted;
	}
	publish();
	return 0;
}

/* Zero finds a free place. */
static int find_tap(u32 id)
{
	for (int i = 0; i < STP_MAX_TAPS; i++)
		if (shared_debug->taps[i].id == id)
			return i;
	return -ENOENT;
}

int shared_debug_add_tap(const struct stp_tap_spec *spec, int memory)
{
	int index = find_tap(0);
	int error = index < 0 ? -EBUSY : stp_tap_ring_open(&taps[index].ring, memory, OWN_SLOT);

	if (error)
		return error;
	last_tap_id = last_tap_id % INT32_MAX + 1;
	taps[index].memory = memory;
	shared_debug->taps[index] = (struct stp_posted_tap){ last_tap_id, *spec };
	publish();
	return last_tap_id;
}

void shared_debug_remove_tap(u32 id)
{
	int index = find_tap(id);

	stp_tap_ring_close(&taps[index].ring, OWN_SLOT);
	close(taps[index].memory);
	shared_debug->taps[index] = (struct stp_posted_tap){};
	publish();
}

int shared_debug_tap_memory(u32 id)
{
	int index = id ? find_tap(id) : -ENOENT;

	return index < 0 ? index : taps[index].memory;
}

static bool wants(const struct stp_posted_tap *tap, enum stp_record_kind kind, bool is_from_here)
{
	if (!tap->id || !stp_selects(&tap->spec.selector, 0, STP_GSI_QPN))
		return false;
	if (kind == STP_RECORD_DROPPED)
		return tap->spec.flags & STP_TAP_DROPS;
	return kind == STP_RECORD_SENT || !is_from_here || !(tap->spec.flags & STP_TAP_ONCE);
}

void shared_debug_note_mad(enum stp_record_kind kind, const struct stp_origin *ends,
			   const struct stp_packet *packet, bool is_local)
{
	bool is_from_here = stp_gid_equal(&ends->source, &ends->destination);
	u32 kept = stp_min(packet->length, STP_MAD_SIZE);

	for (int i = 0; i < STP_MAX_TAPS; i++) {
		struct stp_record *record = wants(&shared_debug->taps[i], kind, is_from_here)
						    ? stp_record_reserve(&taps[i].ring, kept)
						    : NULL;

		if (!record)
			continue;
		record->kind = kind;
		record->time = stp_now();
		record->qpn = STP_GSI_QPN;
		stp_record_describe(record, packet, ends);
		record->packet.is_local = is_local;
		record->packet.kept = kept;
		memcpy(record->payload, packet->bytes, kept);
		stp_record_publish(&taps[i].ring, kept);
	}
}

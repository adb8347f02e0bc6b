// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "bulletin.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "libstp/control/taps.h"
#include "libstp/os/clock.h"
#include "utils/stpd/device/view.h"

#define OWN_SLOT 0

static struct stp_bulletin bulletin;
static int last_tap_id;

static struct {
	int memory;
	struct stp_record_ring ring;
} taps[STP_MAX_TAPS];

const struct stp_bulletin *bulletin_current(void)
{
	return &bulletin;
}

static void publish(void)
{
	bulletin.number++;
	views_refresh();
}

int bulletin_amend(const struct stp_amendment *amendment)
{
	if (!stp_amendment_is_valid(amendment))
		return -EINVAL;
	stp_orders_amend(&bulletin.orders, amendment);
	if (amendment->changes & STP_AMEND_QP_ERROR) {
		bulletin.qp_errors++;
		bulletin.failed = amendment->orders.faulted;
	}
	publish();
	return 0;
}

/* Zero finds a free place. */
static int find_tap(u32 id)
{
	for (int i = 0; i < STP_MAX_TAPS; i++)
		if (bulletin.taps[i].id == id)
			return i;
	return -ENOENT;
}

int bulletin_add_tap(const struct stp_tap_spec *spec, int memory)
{
	int index = find_tap(0);
	int error = index < 0 ? -EBUSY : stp_tap_ring_open(&taps[index].ring, memory, OWN_SLOT);

	if (error)
		return error;
	last_tap_id = last_tap_id % INT32_MAX + 1;
	taps[index].memory = memory;
	bulletin.taps[index] = (struct stp_posted_tap){ last_tap_id, *spec };
	publish();
	return last_tap_id;
}

void bulletin_remove_tap(u32 id)
{
	int index = find_tap(id);

	stp_tap_ring_close(&taps[index].ring, OWN_SLOT);
	close(taps[index].memory);
	bulletin.taps[index] = (struct stp_posted_tap){};
	publish();
}

int bulletin_tap_memory(u32 id)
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

void bulletin_note_mad(enum stp_record_kind kind, const struct stp_origin *ends,
		       const struct stp_packet *packet, bool is_local)
{
	bool is_from_here = stp_gid_equal(&ends->source, &ends->destination);
	u32 kept = stp_min(packet->length, STP_MAD_SIZE);

	for (int i = 0; i < STP_MAX_TAPS; i++) {
		struct stp_record *record = wants(&bulletin.taps[i], kind, is_from_here)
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

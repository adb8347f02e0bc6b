// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local.h"

#include "extensions/named.h"
#include "libstp/engine/transport/run.h"

#define MAX_PARCELS 256
#define ARENA_SIZE  SZ_256K
#define THRESHOLD   SZ_2K
#define MAX_PAYLOAD SZ_32K

/* These two bound the time of one pass. */
#define MAX_REFERENCE  SZ_128K
#define MAX_REFERENCES 16

struct parcel {
	struct stp_packet packet;
	struct stp_origin origin;
	const struct stp_qp *lender; /* NULL unless it holds a reference that is still good */
	const struct stp_span *spans;
};

struct stp_local {
	struct stp_link link;
	struct stp_engine *engine;
	u32 count;
	u32 references;
	u32 used;
	struct parcel parcels[MAX_PARCELS];
	u8 arena[ARENA_SIZE] __aligned(sizeof(u64));
};

static struct stp_room room(struct stp_link *link)
{
	struct stp_local *local = container_of(link, struct stp_local, link);

	link->drained_at = local->engine->now;
	return (struct stp_room){ MAX_PARCELS - local->count, ARENA_SIZE - local->used,
				  MAX_REFERENCES - local->references, false };
}

static void *take_space(struct stp_local *local, size_t size)
{
	void *space = local->arena + local->used;

	local->used += ALIGN(size, sizeof(u64));
	return space;
}

static void pack(struct stp_local *local, struct parcel *parcel, const struct stp_qp *qp)
{
	struct stp_packet *packet = &parcel->packet;
	size_t list_size = packet->num_spans * sizeof(*packet->spans);
	void *bytes;

	parcel->lender = NULL;
	if (packet->form == STP_PAYLOAD_REFERENCE) {
		parcel->lender = qp;
		parcel->spans = memcpy(take_space(local, list_size), packet->spans, list_size);
		packet->reference = parcel;
		local->references++;
		return;
	}
	bytes = take_space(local, packet->length);
	stp_payload_read(packet, bytes);
	packet->form = STP_PAYLOAD_BYTES;
	packet->bytes = bytes;
}

static u32 send_packets(const struct stp_route *route, const struct stp_qp *qp,
			const struct stp_packet *packets, u32 count)
{
	struct stp_local *local = container_of(route->link, struct stp_local, link);
	u64 bytes = 0;

	for (u32 i = 0; i < count; i++) {
		struct parcel *parcel = &local->parcels[local->count++];

		parcel->origin = route->ends;
		parcel->origin.peer = qp ? qp->qpn : STP_GSI_QPN;
		parcel->origin.link = route->link;
		parcel->packet = packets[i];
		parcel->packet.origin = &parcel->origin;
		parcel->packet.pkey = STP_DEFAULT_PKEY;
		parcel->packet.psn &= STP_24_BITS;
		pack(local, parcel, qp);
		bytes += stp_packet_header_size(&packets[i]) + packets[i].length;
	}
	stp_count(local->engine, STP_CTR_LOCAL_TX_PACKETS, count);
	stp_count(local->engine, STP_CTR_LOCAL_TX_BYTES, bytes);
	return count;
}

/* Both ends are this engine, so a Ping always has its answer. */
static bool is_silent(struct stp_link *link)
{
	return false;
}

static const struct stp_link_ops local_ops = { .room = room,
					       .send = send_packets,
					       .is_silent = is_silent };

/* Receiving may add to the queue, within the room that is left. */
bool stp_local_deliver(struct stp_dev *dev)
{
	struct stp_local *local = dev->local;

	if (!local->count)
		return false;
	for (u32 i = 0; i < local->count; i++) {
		struct stp_packet *packet = &local->parcels[i].packet;
		struct stp_counters *tally = stp_dev_tally(dev, packet->dest_qpn);

		stp_counter_add(tally, STP_CTR_LOCAL_RX_PACKETS, 1);
		stp_counter_add(tally, STP_CTR_LOCAL_RX_BYTES,
				stp_packet_header_size(packet) + packet->length);
		stp_engine_receive(dev->engine, packet, 1);
	}
	local->count = 0;
	local->references = 0;
	local->used = 0;
	return true;
}

/* The cursors keep their own offsets. */
static int copy_next(struct stp_cursor *to, struct stp_cursor *from, u32 offset, u32 length)
{
	stp_cursor_copy(to, from, length);
	return 0;
}

int stp_host_pull(struct stp_engine *engine, const struct stp_packet *packet,
		  const struct stp_span *spans, u32 count)
{
	const struct parcel *parcel = packet->reference;
	struct stp_cursor to = { spans }, from = { parcel->spans };

	if (!parcel->lender)
		return -EFAULT;
	return STP_LAND_TAIL_LAST(packet->length, copy_next, &to, &from);
}

int stp_host_pull_part(struct stp_engine *engine, const struct stp_packet *packet, u32 offset,
		       const struct stp_span *spans, u32 count)
{
	const struct parcel *parcel = packet->reference;
	struct stp_cursor to = { spans }, from = { parcel->spans, offset };

	if (!parcel->lender)
		return -EFAULT;
	for (u32 i = 0; i < count; i++)
		stp_cursor_copy(&to, &from, spans[i].length);
	return 0;
}

static bool uses_key(const struct parcel *parcel, u32 key)
{
	for (u32 i = 0; i < parcel->packet.num_spans; i++)
		if (parcel->spans[i].key == key)
			return true;
	return false;
}

void stp_host_revoke(struct stp_engine *engine, const struct stp_qp *qp, u32 key)
{
	struct stp_local *local = stp_dev_of(engine)->local;

	if (qp)
		stp_sharing_revoke(engine, qp);
	stp_peers_revoke(stp_dev_of(engine)->peers, qp, key);
	for (u32 i = 0; local->references && i < local->count; i++) {
		struct parcel *parcel = &local->parcels[i];

		if (parcel->lender && (qp ? parcel->lender == qp : uses_key(parcel, key)))
			parcel->lender = NULL;
	}
}

struct stp_link *stp_local_link(struct stp_dev *dev)
{
	return &dev->local->link;
}

int stp_local_create(struct stp_dev *dev)
{
	struct stp_local *local = kvzalloc(sizeof(*local), GFP_KERNEL);

	if (!local)
		return -ENOMEM;
	stp_link_init(&local->link, &local_ops);
	local->link.is_local = true;
	local->link.max_payload = MAX_PAYLOAD;
	local->link.max_reference = MAX_REFERENCE;
	local->link.threshold = THRESHOLD;
	local->link.min_reference = THRESHOLD;
	local->engine = dev->engine;
	dev->local = local;
	return 0;
}

void stp_local_destroy(struct stp_dev *dev)
{
	if (dev->local)
		stp_link_retire(&dev->local->link);
	kvfree(dev->local);
}

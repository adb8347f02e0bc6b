// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Only its header says where a byte belongs, so Data that overtakes a lost packet has to wait for
 * the repair. What an engine holds so is bounded by its receive budget: more counts as lost.
 */
#include "libstp/engine/scheduled/inflow.h"
#include "placement.h"

struct early_data {
	struct stp_list node;
	u64 offset;
	u32 length;
	u8 bytes[];
};

static struct early_data *early_data_of(struct stp_list *node)
{
	return stp_container_of(node, struct early_data, node);
}

static bool hold(struct stp_qp *qp, u64 offset, const struct stp_packet *packet)
{
	struct stp_list *early = &qp->placement->early, *following = early;
	struct stp_engine *engine = qp->engine;
	u32 charge = packet->length + STP_PACKET_OVERHEAD;
	struct early_data *data;

	if (charge > stp_excess(engine->config.receive_budget, engine->early_bytes))
		return false;
	data = stp_host_alloc(sizeof(*data) + packet->length);
	if (!data)
		return false;
	data->offset = offset;
	data->length = packet->length;
	stp_memcpy(data->bytes, packet->bytes, packet->length);
	while (following->prev != early && early_data_of(following->prev)->offset > offset)
		following = following->prev;
	stp_list_append(following, &data->node);
	engine->early_bytes += charge;
	stp_count(engine, STP_CTR_EARLY_BYTES, packet->length);
	return true;
}

static void release(struct stp_engine *engine, struct early_data *data)
{
	engine->early_bytes -= data->length + STP_PACKET_OVERHEAD;
	stp_list_remove(&data->node);
	stp_host_free(data);
}

/* Reads what the packet has beyond `*next`, the stream's first unread byte, and moves that on. */
static bool read_data(struct stp_inflow *in, u64 offset, const struct stp_packet *packet, u64 *next)
{
	struct stp_transfer *transfer = stp_transfers_find(&in->transfers, offset);
	enum stp_verdict verdict;

	if (offset + packet->length <= *next)
		return true;
	*next = offset + packet->length;
	verdict = stp_units_read(in->qp, &transfer->buffer, offset - transfer->start, packet);
	if (!verdict && *next == transfer->end)
		verdict = stp_units_end(in->qp, &transfer->buffer, &transfer->arrival.length);
	transfer->faulted = verdict != STP_ACCEPTED;
	transfer->overflowed = verdict == STP_TOO_LONG;
	return !verdict;
}

bool stp_sequence_take(struct stp_inflow *in, u64 offset, const struct stp_packet *packet)
{
	struct stp_placement *placement = in->qp->placement;
	u64 next = stp_inflow_arrived(in);
	struct early_data *data, *following;

	if (placement->reading.failure)
		return false;
	if (offset > next)
		return hold(in->qp, offset, packet);
	if (!read_data(in, offset, packet, &next))
		return true;
	stp_list_for_each_safe(data, following, &placement->early, node) {
		struct stp_packet held = { .bytes = data->bytes, .length = data->length };

		if (data->offset > next || !read_data(in, data->offset, &held, &next))
			break;
		release(in->qp->engine, data);
	}
	return true;
}

void stp_sequence_clear(struct stp_qp *qp)
{
	struct early_data *data, *following;

	if (qp->placement)
		stp_list_for_each_safe(data, following, &qp->placement->early, node)
			release(qp->engine, data);
}

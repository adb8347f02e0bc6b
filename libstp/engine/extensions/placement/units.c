// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Reading a SEND as units. It takes the message's bytes in order, cut anywhere. */
#include "placement.h"

/* Less of a payload than this is not worth a pull of its own. */
#define LEAST_PULLED_IN_PLACE 1024

struct reader {
	struct stp_qp *qp;
	struct stp_placement *placement;
	struct stp_reading *reading;
	struct stp_open_unit *unit;
	const struct stp_buffer *receive;
};

static struct reader reader_of(struct stp_qp *qp, const struct stp_buffer *receive)
{
	struct stp_reading *reading = &stp_placement_of(qp)->reading;

	if (!reading->position) {
		u64 capacity = 0;

		for (u32 i = 0; i < receive->count; i++)
			capacity += receive->sge[i].length;
		reading->capacity = stp_min(capacity, STP_MAX_MESSAGE);
	}
	return (struct reader){ qp, stp_placement_of(qp), reading, &reading->unit, receive };
}

static u64 field_value(const u8 *header, const struct stp_unit_field *field)
{
	u64 value = 0;

	for (u32 i = 0; i < field->size; i++)
		value = value << 8 |
			header[field->offset + (field->little_endian ? field->size - 1 - i : i)];
	return value;
}

/* Adds to what follows the unit's report in the receive. */
static void keep(const struct reader *r, const u8 *bytes, u32 length)
{
	struct stp_unit_report *report = &r->unit->report;
	u64 at = (u64)r->reading->used + sizeof(*report) + report->length;

	if (r->reading->used + stp_unit_space((u64)report->length + length) > r->reading->capacity)
		r->reading->failure = STP_TOO_LONG;
	else if (stp_buffer_write(r->qp, r->receive, at, bytes, length))
		r->reading->failure = STP_BAD_RECEIVE;
	else
		report->length += length;
}

static enum stp_unit_status aim(const struct reader *r)
{
	const struct stp_unit_format *format = &r->placement->format;
	const u8 *header = r->placement->header;
	u64 offset = field_value(header, &format->offset);
	u32 length = r->unit->payload_left;
	const struct stp_tag *tag;

	if ((field_value(header, &format->opcode) & format->opcode_mask) != format->opcode_value)
		return STP_UNIT_INLINE;
	tag = stp_placement_find_tag(r->placement, field_value(header, &format->tag));
	if (!tag)
		return STP_UNIT_UNKNOWN_TAG;
	if (length > tag->length || offset > tag->length - length)
		return STP_UNIT_OUT_OF_RANGE;
	if (stp_buffer_map(r->qp, &tag->buffer, offset, length, r->qp->engine->scratch.spans) < 0)
		return STP_UNIT_BAD_BUFFER;
	r->unit->tag = length ? tag : NULL;
	r->unit->offset = offset;
	return STP_UNIT_PLACED;
}

static void begin_unit(const struct reader *r)
{
	const struct stp_unit_format *format = &r->placement->format;
	struct stp_open_unit *unit = r->unit;

	unit->payload_left = field_value(r->placement->header, &format->length);
	unit->padding_left = -unit->payload_left & (stp_max(format->alignment, 1) - 1);
	unit->report.status = aim(r);
	keep(r, r->placement->header, format->header_length);
}

static void end_unit(const struct reader *r)
{
	const struct stp_unit_report *report = &r->unit->report;

	if (stp_buffer_write(r->qp, r->receive, r->reading->used, report, sizeof(*report)))
		r->reading->failure = STP_BAD_RECEIVE;
	if (report->status != STP_UNIT_INLINE)
		stp_count(r->qp->engine,
			  report->status ? STP_CTR_UNITS_REFUSED : STP_CTR_UNITS_PLACED, 1);
	r->reading->used += stp_unit_space(report->length);
	*r->unit = (struct stp_open_unit){};
}

static void move_on(const struct reader *r, u32 length)
{
	const struct stp_open_unit *unit = r->unit;

	r->reading->position += length;
	if (unit->header_read == r->placement->format.header_length && !unit->payload_left &&
	    !unit->padding_left && !r->reading->failure)
		end_unit(r);
}

static void pass_payload(struct stp_open_unit *unit, u32 length)
{
	unit->offset += length;
	unit->payload_left -= length;
	if (!unit->payload_left)
		unit->tag = NULL;
}

static void give_up_on_buffer(struct stp_open_unit *unit)
{
	unit->tag = NULL;
	unit->report.status = STP_UNIT_BAD_BUFFER;
}

/* Takes as much as belongs to one part of one unit, and returns how much that is. */
static u32 read_part(const struct reader *r, const u8 *bytes, u32 length)
{
	struct stp_open_unit *unit = r->unit;
	u32 header_left = r->placement->format.header_length - unit->header_read;

	if (header_left) {
		length = stp_min(length, header_left);
		stp_memcpy(r->placement->header + unit->header_read, bytes, length);
		unit->header_read += length;
		if (length == header_left)
			begin_unit(r);
	} else if (unit->payload_left) {
		length = stp_min(length, unit->payload_left);
		if (unit->report.status == STP_UNIT_INLINE)
			keep(r, bytes, length);
		else if (unit->tag &&
			 stp_buffer_write(r->qp, &unit->tag->buffer, unit->offset, bytes, length))
			give_up_on_buffer(unit);
		pass_payload(unit, length);
	} else {
		length = stp_min(length, unit->padding_left);
		unit->padding_left -= length;
	}
	return length;
}

static void read_bytes(const struct reader *r, const u8 *bytes, u32 length)
{
	stp_count(r->qp->engine, STP_CTR_COPIED_BYTES, length);
	while (length && !r->reading->failure) {
		u32 taken = read_part(r, bytes, length);

		move_on(r, taken);
		bytes += taken;
		length -= taken;
	}
}

/* How much of the next `length` bytes is payload that should bypass the lookahead. */
static u32 plan_pull(const struct reader *r, u32 length, struct stp_span *spans, u32 *count)
{
	struct stp_open_unit *unit = r->unit;
	int mapped = 0;

	length = stp_min(length, unit->payload_left);
	if (length < LEAST_PULLED_IN_PLACE || unit->report.status == STP_UNIT_INLINE)
		length = 0;
	if (unit->tag)
		mapped = stp_buffer_map(r->qp, &unit->tag->buffer, unit->offset, length, spans);
	if (mapped < 0)
		give_up_on_buffer(unit);
	*count = mapped < 0 ? 0 : mapped;
	return length;
}

/* One pull takes a long payload to its place and the next header with it, or many short units. */
static bool pull_some(const struct reader *r, const struct stp_packet *packet, u32 offset)
{
	struct stp_engine *engine = r->qp->engine;
	struct stp_span *spans = engine->scratch.spans;
	u32 count, payload = plan_pull(r, packet->length - offset, spans, &count);
	u32 placed = count ? payload : 0, ahead = STP_LOOKAHEAD;

	if (payload)
		ahead = r->unit->padding_left + r->placement->format.header_length;
	ahead = count < STP_MAX_SGE ? stp_min(ahead, packet->length - offset - payload) : 0;
	if (ahead)
		spans[count++] = (struct stp_span){ .address = (uintptr_t)r->placement->lookahead,
						    .length = ahead };
	if (count && stp_host_pull_part(engine, packet, offset + payload - placed, spans, count))
		return false;
	stp_count(engine, STP_CTR_PLACED_BYTES, placed);
	if (payload) {
		pass_payload(r->unit, payload);
		move_on(r, payload);
	}
	read_bytes(r, r->placement->lookahead, ahead);
	return true;
}

static enum stp_verdict read_packet(struct stp_qp *qp, const struct stp_buffer *receive, u32 offset,
				    const struct stp_packet *packet)
{
	struct reader r = reader_of(qp, receive);
	u32 done;

	while (!r.reading->failure && (done = r.reading->position - offset) < packet->length) {
		if (packet->form != STP_PAYLOAD_REFERENCE)
			read_bytes(&r, packet->bytes + done, packet->length - done);
		else if (!pull_some(&r, packet, done))
			return STP_TRY_AGAIN;
	}
	return r.reading->failure;
}

static enum stp_verdict end_message(struct stp_qp *qp, const struct stp_buffer *receive, u32 *used)
{
	struct reader r = reader_of(qp, receive);
	struct stp_open_unit *unit = r.unit;
	bool lacks_header = unit->header_read < r.placement->format.header_length;

	if (unit->header_read && lacks_header)
		keep(&r, r.placement->header, unit->header_read);
	if ((lacks_header || unit->payload_left) && unit->report.status <= STP_UNIT_INLINE)
		unit->report.status = STP_UNIT_TRUNCATED;
	if (unit->header_read && !r.reading->failure)
		end_unit(&r);
	if (r.reading->failure)
		return r.reading->failure;
	*used = r.reading->used;
	*r.reading = (struct stp_reading){};
	return STP_ACCEPTED;
}

enum stp_verdict stp_units_take(struct stp_qp *qp, const struct stp_packet *packet, u32 offset,
				u32 *length)
{
	const struct stp_buffer *receive = &qp->responder.receive.buffer;
	enum stp_verdict verdict = packet->form >= STP_PAYLOAD_PLACED
					   ? STP_TRY_AGAIN
					   : read_packet(qp, receive, offset, packet);

	return verdict || !(packet->traits & STP_IS_LAST) ? verdict
							  : end_message(qp, receive, length);
}

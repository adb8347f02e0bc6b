// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "placement.h"

static bool field_fits(const struct stp_unit_format *format, const struct stp_unit_field *field,
		       u32 least, u32 most)
{
	return field->size >= least && field->size <= most && field->little_endian <= 1 &&
	       field->offset + field->size <= format->header_length;
}

static bool format_is_valid(const struct stp_unit_format *format)
{
	u64 opcode_bits;

	if (format->header_length > STP_MAX_UNIT_HEADER ||
	    format->alignment > STP_MAX_UNIT_HEADER ||
	    format->alignment & (format->alignment - 1) ||
	    !field_fits(format, &format->tag, 1, 8) || !field_fits(format, &format->offset, 1, 8) ||
	    !field_fits(format, &format->length, 1, 4) ||
	    !field_fits(format, &format->opcode, 0, 4))
		return false;
	opcode_bits = (1ULL << 8 * format->opcode.size) - 1;
	return !(format->opcode_mask & ~opcode_bits) &&
	       !(format->opcode_value & ~format->opcode_mask);
}

static bool is_in_mid_message(const struct stp_qp *qp)
{
	return qp->attr.state != STP_QP_ERR && qp->responder.has_receive;
}

static struct stp_send_sink *create(struct stp_engine *engine)
{
	struct stp_placement *placement = stp_host_alloc(sizeof(*placement));

	if (!placement)
		return NULL;
	placement->sink.take = stp_units_take;
	placement->multiplier = (u64)stp_host_random(engine) << 32;
	placement->multiplier |= stp_host_random(engine) | 1;
	return &placement->sink;
}

static void destroy(struct stp_qp *qp);

int stp_placement_set(struct stp_qp *qp, const struct stp_unit_format *format)
{
	if (qp->type != STP_QP_RC)
		return -EOPNOTSUPP;
	if (format->header_length && !format_is_valid(format))
		return -EINVAL;
	if (is_in_mid_message(qp))
		return -EBUSY;
	if (!format->header_length) {
		destroy(qp);
		return 0;
	}
	if (!stp_placement_of(qp))
		qp->sink = create(qp->engine);
	if (!stp_placement_of(qp))
		return -ENOMEM;
	stp_placement_of(qp)->format = *format;
	stp_placement_of(qp)->reading = (struct stp_reading){};
	return 0;
}

/* The link that leads to the tag, or else the NULL at the end of its chain. */
static struct stp_tag **link_to(struct stp_placement *placement, u64 value)
{
	struct stp_tag **link =
		&placement->tags[value * placement->multiplier >> (64 - STP_TAG_BUCKET_BITS)];

	while (*link && (*link)->value != value)
		link = &(*link)->next;
	return link;
}

const struct stp_tag *stp_placement_find_tag(struct stp_placement *placement, u64 value)
{
	return *link_to(placement, value);
}

static int check_tag(const struct stp_qp *qp, const struct stp_direct_post_tag *request,
		     struct stp_tag *tag)
{
	u64 length = 0;

	if (!stp_placement_of(qp) || request->count > STP_MAX_SGE || request->reserved ||
	    request->tag >> 1 >> (8 * stp_placement_of(qp)->format.tag.size - 1))
		return -EINVAL;
	for (u32 i = 0; i < request->count; i++)
		length += request->sge[i].length;
	*tag = (struct stp_tag){
		.value = request->tag,
		.length = length,
		.buffer = { request->sge, qp->pd, request->count, STP_ACCESS_LOCAL_WRITE },
	};
	if (length > STP_MAX_MESSAGE)
		return -EINVAL;
	return stp_buffer_allows(qp, &tag->buffer, length) ? 0 : -EACCES;
}

int stp_placement_post_tag(struct stp_qp *qp, const struct stp_direct_post_tag *request)
{
	struct stp_tag checked, *tag, **link;
	int error = check_tag(qp, request, &checked);

	if (error)
		return error;
	link = link_to(stp_placement_of(qp), request->tag);
	if (*link)
		return -EEXIST;
	if (stp_placement_of(qp)->num_tags == STP_MAX_TAGS)
		return -ENOMEM;
	tag = stp_host_alloc(sizeof(*tag) + request->count * sizeof(*tag->sge));
	if (!tag)
		return -ENOMEM;
	*tag = checked;
	stp_memcpy(tag->sge, request->sge, request->count * sizeof(*tag->sge));
	tag->buffer.sge = tag->sge;
	*link = tag;
	stp_placement_of(qp)->num_tags++;
	return 0;
}

static void remove_tag(struct stp_placement *placement, struct stp_tag **link)
{
	struct stp_open_unit *unit = &placement->reading.unit;
	struct stp_tag *tag = *link;

	if (unit->tag == tag) {
		unit->tag = NULL;
		unit->report.status = STP_UNIT_WITHDRAWN;
	}
	*link = tag->next;
	placement->num_tags--;
	stp_host_free(tag);
}

int stp_placement_withdraw_tag(struct stp_qp *qp, u64 value)
{
	struct stp_tag **link = stp_placement_of(qp) ? link_to(stp_placement_of(qp), value) : NULL;

	if (!link || !*link)
		return -ENOENT;
	remove_tag(stp_placement_of(qp), link);
	return 0;
}

static void destroy(struct stp_qp *qp)
{
	struct stp_placement *placement = stp_placement_of(qp);

	if (!placement)
		return;
	for (size_t i = 0; i < STP_ARRAY_SIZE(placement->tags); i++)
		while (placement->tags[i])
			remove_tag(placement, &placement->tags[i]);
	stp_host_free(placement);
	qp->sink = NULL;
}

const struct stp_extension stp_placement_extension = { .reset = destroy };

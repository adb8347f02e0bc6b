// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model.h"

#include <string.h>

static uint64_t get(const uint8_t *header, struct stpdv_field field)
{
	uint64_t value = 0;

	for (unsigned int i = 0; i < field.size; i++) {
		unsigned int rank = field.byte_order == STPDV_BIG_ENDIAN ? field.size - 1 - i : i;

		value |= (uint64_t)header[field.offset + i] << 8 * rank;
	}
	return value;
}

/* `present` bytes follow the header. */
static enum stpdv_unit_status place(struct unit_model *model, const uint8_t *header, size_t present)
{
	const struct stpdv_placement_attr *format = &model->format;
	uint64_t offset = get(header, format->offset), length = get(header, format->length);

	if ((get(header, format->opcode) & format->opcode_mask) != format->opcode_value)
		return STPDV_UNIT_INLINE;
	for (struct model_tag *tag = model->tags; tag < model->tags + MODEL_TAGS; tag++) {
		if (tag->value != get(header, format->tag))
			continue;
		if ((__uint128_t)offset + length > tag->length)
			return STPDV_UNIT_OUT_OF_RANGE;
		memcpy(tag->bytes + offset, header + format->header_length, present);
		return STPDV_UNIT_PLACED;
	}
	return STPDV_UNIT_UNKNOWN_TAG;
}

/* Returns the unit's length, which may be more than is `left` of the message. */
static uint64_t judge(struct unit_model *model, const uint8_t *header, size_t left,
		      struct stpdv_unit *unit)
{
	const struct stpdv_placement_attr *format = &model->format;
	uint64_t length, present;

	if (left < format->header_length) {
		*unit = (struct stpdv_unit){ STPDV_UNIT_TRUNCATED, left };
		return left;
	}
	length = get(header, format->length);
	present = length < left - format->header_length ? length : left - format->header_length;
	*unit = (struct stpdv_unit){ place(model, header, present), format->header_length };
	if (unit->status == STPDV_UNIT_INLINE)
		unit->length += present;
	if (present < length &&
	    (unit->status == STPDV_UNIT_INLINE || unit->status == STPDV_UNIT_PLACED))
		unit->status = STPDV_UNIT_TRUNCATED;
	while (format->alignment && length % format->alignment)
		length++;
	return format->header_length + length;
}

size_t model_apply(struct unit_model *model, const uint8_t *message, size_t length,
		   uint8_t *receive)
{
	size_t used = 0;

	for (uint64_t at = 0; at < length;) {
		const uint8_t *header = message + at;
		struct stpdv_unit unit;

		at += judge(model, header, length - at, &unit);
		memcpy(receive + used, &unit, sizeof(unit));
		memcpy(receive + used + sizeof(unit), header, unit.length);
		used += STPDV_UNIT_SPACE(unit.length);
		model->seen[unit.status]++;
	}
	return used;
}

size_t model_receive_size(const struct unit_model *model, size_t length)
{
	return length + (length / model->format.header_length + 1) * STPDV_UNIT_SPACE(1);
}

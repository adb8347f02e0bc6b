// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "model.h"

#define ONE_IN(model, n) (!model_below(model, n))

const struct stpdv_placement_attr iscsi_format = {
	.header_length = 48,
	.opcode = { 0, 1 },
	.length = { 4, 4 },
	.offset = { 8, 4 },
	.tag = { 16, 4 },
	.opcode_mask = 0x3f,
	.opcode_value = 0x25,
};

/* SplitMix64 */
static uint64_t draw(struct unit_model *model)
{
	uint64_t x = model->random += 0x9e3779b97f4a7c15;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return x ^ x >> 31;
}

uint64_t model_below(struct unit_model *model, uint64_t bound)
{
	return (__uint128_t)draw(model) * bound >> 64;
}

static uint64_t largest(struct stpdv_field field)
{
	return field.size ? UINT64_MAX >> (64 - 8 * field.size) : 0;
}

static struct stpdv_field next_field(struct unit_model *model, unsigned int least,
				     unsigned int most)
{
	struct stpdv_field field = { .offset = model->format.header_length };

	field.offset += model_below(model, 3);
	field.size = least + model_below(model, most - least + 1);
	field.byte_order = model_below(model, 2);
	model->format.header_length = field.offset + field.size;
	return field;
}

static void choose_format(struct unit_model *model)
{
	struct stpdv_placement_attr *format = &model->format;

	if (ONE_IN(model, 4))
		format->header_length = model_below(model, STPDV_MAX_UNIT_HEADER - 32);
	format->length = next_field(model, 1, 4);
	format->opcode = next_field(model, 0, 4);
	format->tag = next_field(model, 1, 8);
	format->offset = next_field(model, 1, 8);
	if (ONE_IN(model, 8))
		format->header_length = STPDV_MAX_UNIT_HEADER;
	format->alignment = 1 << model_below(model, 10) >> 1;
	format->opcode_mask = draw(model) & largest(format->opcode);
	format->opcode_value = draw(model) & format->opcode_mask;
}

void model_init(struct unit_model *model, uint64_t seed, const struct stpdv_placement_attr *format)
{
	static const uint32_t lengths[MODEL_TAGS] = { MODEL_BUFFER, 70001, 4096, 77, 0 };
	uint64_t first;

	*model = (struct unit_model){ .random = seed };
	if (format)
		model->format = *format;
	else
		choose_format(model);
	/* They differ only in their highest byte. */
	first = draw(model) & largest(model->format.tag);
	for (uint64_t i = 0; i < MODEL_TAGS; i++)
		model->tags[i] = (struct model_tag){
			.value = first ^ i * ((largest(model->format.tag) >> 8) + 1),
			.length = lengths[i],
		};
}

static void put(uint8_t *header, struct stpdv_field field, uint64_t value)
{
	for (unsigned int i = 0; i < field.size; i++, value >>= 8)
		header[field.offset +
		       (field.byte_order == STPDV_BIG_ENDIAN ? field.size - 1 - i : i)] = value;
}

size_t model_put_header(struct unit_model *model, uint8_t *header, uint64_t tag, uint64_t offset,
			uint32_t length)
{
	const struct stpdv_placement_attr *format = &model->format;
	size_t alignment = format->alignment ? format->alignment : 1;

	put(header, format->opcode, (draw(model) & ~format->opcode_mask) | format->opcode_value);
	put(header, format->tag, tag);
	put(header, format->offset, offset);
	put(header, format->length, length);
	return format->header_length +
	       ((length & largest(format->length)) + alignment - 1) / alignment * alignment;
}

static size_t put_any_header(struct unit_model *model, uint8_t *header, size_t room)
{
	const struct model_tag *tag =
		&model->tags[model_below(model, 1 + model_below(model, MODEL_TAGS))];
	uint64_t most = 1ULL << model_below(model, 20), value = tag->value, offset;
	uint32_t length = model_below(model, (most < tag->length ? most : tag->length) + 1);
	size_t size;

	if (length > room && !ONE_IN(model, 8))
		length = model_below(model, room);
	offset = model_below(model, tag->length - length + 1);
	if (ONE_IN(model, 8))
		offset = tag->length - length + model_below(model, 2);
	else if (ONE_IN(model, 16))
		offset = 1 + UINT64_MAX - model_below(model, length + 1ULL);
	else if (ONE_IN(model, 32))
		offset += 1ULL << 32;
	if (ONE_IN(model, 16))
		value ^= 1ULL << model_below(model, 8ULL * model->format.tag.size);
	size = model_put_header(model, header, value, offset, length);
	if (ONE_IN(model, 16))
		put(header, model->format.opcode, ~model->format.opcode_value);
	return size;
}

size_t model_compose(struct unit_model *model, uint8_t *message, size_t length)
{
	size_t at = 0, last = 0;

	for (size_t i = 0; i < length; i += sizeof(uint64_t)) {
		uint64_t noise = draw(model);

		memcpy(message + i, &noise,
		       length - i < sizeof(noise) ? length - i : sizeof(noise));
	}
	while (at + model->format.header_length <= length && !ONE_IN(model, 2000)) {
		last = at;
		at += put_any_header(model, message + at, length - at);
	}
	if (ONE_IN(model, 3))
		return length;
	if (at && ONE_IN(model, 4))
		return last + model_below(model, model->format.header_length + 1);
	return at <= length ? at : last;
}

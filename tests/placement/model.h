/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Messages of units, and what the manual says a receiver makes of each, taken whole. */
#ifndef TESTS_PLACEMENT_MODEL_H
#define TESTS_PLACEMENT_MODEL_H

#include <infiniband/stpdv.h>

#define MODEL_TAGS 5
/* The longest tag's buffer. */
#define MODEL_BUFFER (300 * 1024)

struct model_tag {
	uint64_t value;
	uint32_t length;
	uint8_t *bytes; /* the caller's: what the tag's buffer should hold */
};

struct unit_model {
	uint64_t random;
	struct stpdv_placement_attr format;
	struct model_tag tags[MODEL_TAGS];
	uint64_t seen[STPDV_UNIT_TRUNCATED + 1]; /* units, by status */
};

/* 48 bytes, with opcode 0x25 for data. */
extern const struct stpdv_placement_attr iscsi_format;

/* Chooses the tags and, unless it is given one, a format. */
void model_init(struct unit_model *model, uint64_t seed, const struct stpdv_placement_attr *format);
uint64_t model_below(struct unit_model *model, uint64_t bound);

/* Writes the header of a unit to be placed, and returns the length of the whole unit. */
size_t model_put_header(struct unit_model *model, uint8_t *header, uint64_t tag, uint64_t offset,
			uint32_t length);

/* Fills `length` bytes with units, good and bad. Returns where the message ends, maybe in a unit.
 */
size_t model_compose(struct unit_model *model, uint8_t *message, size_t length);

/* Updates the tags' bytes and the receive, and returns the completion's length. */
size_t model_apply(struct unit_model *model, const uint8_t *message, size_t length,
		   uint8_t *receive);

/* A receive of this size holds the headers of any such message. */
size_t model_receive_size(const struct unit_model *model, size_t length);

#endif

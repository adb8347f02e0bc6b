// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "accumulator.h"

#define WORD_BITS 32

/* From half full, a data counter then reaches three quarters even if a reading is one late. */
#define READINGS_PER_FILL 8

/* The error counters are far narrower, and no link rate bounds them. */
#define LONGEST_INTERVAL STP_SEC

static const struct stp_pma_attribute *const narrow = &stp_pma_attributes[STP_PMA_COUNTERS];

static void add_field(struct accumulator *accumulator, const struct stp_pma_field *field, u64 value)
{
	struct harvest *harvest = &accumulator->harvest;
	u64 *last = &harvest->readings.value[field->counter];
	bool may_be_our_clear = accumulator->unconfirmed >> field->select_bit & 1;

	if (value < *last) {
		harvest->losses.value[field->counter] += !may_be_our_clear;
		*last = 0;
	}
	if (value == stp_pma_field_max(field) && value != *last)
		harvest->losses.value[field->counter]++;
	harvest->totals.value[field->counter] += (value - *last)
						 << stp_port_counter_shift(field->counter);
	*last = value;
}

u32 accumulator_add(struct accumulator *accumulator, const u8 reading[PORT_COUNTERS_SIZE])
{
	u32 half_full = 0;

	stp_pma_for_each_field(field, narrow) {
		u64 value = stp_pma_field_get(field, reading);

		add_field(accumulator, field, value);
		if (value > stp_pma_field_max(field) / 2)
			half_full |= 1U << field->select_bit;
	}
	accumulator->unconfirmed = 0;
	return half_full;
}

void accumulator_note_clear(struct accumulator *accumulator, u32 selection, bool is_confirmed)
{
	if (!is_confirmed) {
		accumulator->unconfirmed = selection;
		return;
	}
	stp_pma_for_each_field(field, narrow) {
		if (selection >> field->select_bit & 1)
			accumulator->harvest.readings.value[field->counter] = 0;
	}
}

u64 accumulator_interval(u64 link_rate)
{
	double seconds_to_fill = (double)UINT32_MAX * WORD_BITS / (double)link_rate;

	return stp_min((u64)(seconds_to_fill / READINGS_PER_FILL * STP_SEC), LONGEST_INTERVAL);
}

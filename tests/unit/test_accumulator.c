// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The harvester's arithmetic, against a model of a port whose narrow counters saturate. */
#include <stdlib.h>
#include <string.h>

#include "unit.h"
#include "utils/stpctl/accumulator.h"

static const struct stp_pma_attribute *const narrow = &stp_pma_attributes[STP_PMA_COUNTERS];

struct port {
	u64 fields[STP_NUM_PORT_COUNTERS];
	struct accumulator accumulator;
};

enum fate {
	CLEAR_CONFIRMED,
	ANSWER_LOST,
	REQUEST_LOST,
	NUM_FATES,
};

static void harvest_once(struct port *port, enum fate fate)
{
	u8 reading[PORT_COUNTERS_SIZE] = { 0 };
	u32 selection;

	stp_pma_for_each_field(field, narrow)
		stp_pma_field_put(field, reading, port->fields[field->counter]);
	selection = accumulator_add(&port->accumulator, reading);
	stp_pma_for_each_field(field, narrow) {
		bool is_selected = selection >> field->select_bit & 1;

		assert_int_equal(is_selected,
				 port->fields[field->counter] >= 1ULL << (field->width - 1));
		if (is_selected && fate != REQUEST_LOST)
			port->fields[field->counter] = 0;
	}
	accumulator_note_clear(&port->accumulator, selection, fate == CLEAR_CONFIRMED);
}

TEST(totals_are_exact_though_clears_go_astray)
{
	u64 truth[STP_NUM_PORT_COUNTERS] = { 0 };
	unsigned short seed[3] = { 0 };
	struct port port = { 0 };

	for (int round = 0; round < 20000; round++) {
		stp_pma_for_each_field(field, narrow) {
			u64 step = nrand48(seed) % (stp_pma_field_max(field) / 4 + 1);

			port.fields[field->counter] += step;
			truth[field->counter] += step << stp_port_counter_shift(field->counter);
		}
		harvest_once(&port, round % 2 ? CLEAR_CONFIRMED : nrand48(seed) % NUM_FATES);
	}
	assert_memory_equal(&port.accumulator.harvest.totals, truth, sizeof(truth));
	assert_memory_equal(&port.accumulator.harvest.losses, &(struct stp_port_counters){ 0 },
			    sizeof(truth));
}

TEST(saturation_and_foreign_clears_are_flagged)
{
	struct port port = {
		.fields = { [STP_PORT_LINK_INTEGRITY] = 15, [STP_PORT_RCV_PACKETS] = 100 }
	};
	const struct harvest *harvest = &port.accumulator.harvest;

	harvest_once(&port, REQUEST_LOST);
	port.fields[STP_PORT_RCV_PACKETS] = 7;
	harvest_once(&port, CLEAR_CONFIRMED);
	assert_int_equal(harvest->totals.value[STP_PORT_LINK_INTEGRITY], 15);
	assert_int_equal(harvest->losses.value[STP_PORT_LINK_INTEGRITY], 1);
	assert_int_equal(harvest->totals.value[STP_PORT_RCV_PACKETS], 107);
	assert_int_equal(harvest->losses.value[STP_PORT_RCV_PACKETS], 1);
	assert_int_equal(harvest->losses.value[STP_PORT_XMIT_PACKETS], 0);
}

TEST(faster_links_are_read_more_often)
{
	assert_int_equal(accumulator_interval(8000000000), STP_SEC);
	assert_int_equal(accumulator_interval(100000000000) / STP_MSEC, 171);
	assert_int_equal(accumulator_interval(800000000000) / STP_MSEC, 21);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(totals_are_exact_though_clears_go_astray),
		cmocka_unit_test(saturation_and_foreign_clears_are_flagged),
		cmocka_unit_test(faster_links_are_read_more_often),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

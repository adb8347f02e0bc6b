/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Turns a port's narrow, saturating PortCounters into 64-bit totals. It does no I/O of its own. */
#ifndef STPCTL_ACCUMULATOR_H
#define STPCTL_ACCUMULATOR_H

#include "utils/counters/harvest_file.h"

/* The attribute's own bytes, after the MAD's headers. */
#define PORT_COUNTERS_SIZE (STP_MAD_SIZE - STP_PMA_AT_DATA)

struct accumulator {
	struct harvest harvest;
	u32 unconfirmed; /* the select bits of a clear that may or may not have happened */
};

/* Adds what is new in a reading. Returns the select bits of the fields that are half full. */
u32 accumulator_add(struct accumulator *accumulator, const u8 reading[PORT_COUNTERS_SIZE]);

/* Follows the attempt to clear those fields, whatever came of it. */
void accumulator_note_clear(struct accumulator *accumulator, u32 selection, bool is_confirmed);

/* The longest time between readings that is safe on a link of this many bits a second. */
u64 accumulator_interval(u64 link_rate);

#endif

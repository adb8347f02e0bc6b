/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Counters at one moment, from any source, ready to be printed in any style. */
#ifndef STPCTL_BASE_READOUT_H
#define STPCTL_BASE_READOUT_H

#include <jansson.h>

#include "libstp/engine/counters/port_counters.h"

struct figure {
	const struct stp_counter_info *info;
	u64 value;
	bool has_lost_counts;
	double rate; /* units a second, if its entry has rates */
};

/* The figures of one port, process or QP. */
struct entry {
	json_t *labels; /* which one, as an object of strings and integers */
	bool has_rates;
	size_t count;
	struct figure *figures;
};

struct readout {
	const char *scope; /* "port", "process" or "qp" */
	u64 time;
	bool is_silent; /* the source has stopped answering, so these are its last totals */
	size_t count;
	struct entry *entries;
};

enum style {
	STYLE_TABLE,
	STYLE_FULL_TABLE, /* with the counters that are zero */
	STYLE_JSON,
	STYLE_PROMETHEUS,
};

/* These exit if memory runs out. What they return lasts until the next of its kind is added. */
struct entry *readout_add_entry(struct readout *readout, json_t *labels);
struct figure *entry_add(struct entry *entry, const struct stp_counter_info *info, u64 value);

void readout_add_rates(struct readout *readout, const struct readout *earlier);
void readout_free(struct readout *readout);

bool readout_print(const struct readout *readout, enum style style);

#endif

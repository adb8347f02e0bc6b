/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reading a tap on either host, until a limit, a signal or the end of the device. */
#ifndef STPCTL_INSPECT_FEED_H
#define STPCTL_INSPECT_FEED_H

#include <stdio.h>

#include "libstp/engine/extensions/debug/records.h"
#include "target.h"
#include "utils/common/options.h"

#define OPTIONS_OF_FEEDS                                               \
	OPTIONS_OF_SELECTORS{ "count", required_argument, NULL, 'c' }, \
		{ "seconds", required_argument, NULL, 's' },

#define FEED_OPTIONS_HELP                         \
	SELECTOR_OPTIONS_HELP                     \
	"  --count N        stop after so many\n" \
	"  --seconds S      stop after so long\n" \
	"  --port N         address the device on UDP port N (default 4791)\n"

/* A record that has been checked. */
struct sighting {
	struct stp_record *record; /* its payload is not there */
	struct stp_packet packet;  /* unless it is a completion; `bytes` has what was kept */
	u64 wall_time;
};

struct feed {
	struct stp_tap_spec spec;
	u32 count;	      /* zero for no limit */
	u64 duration;	      /* the same */
	const char *activity; /* such as "tracing" */
	FILE *output;
	void (*take)(struct feed *feed, const struct sighting *sighting);
};

/* Returns whether the option was one of those above. */
bool feed_take_option(int option, struct feed *feed);

/* Says on standard error when it has begun, and if records are lost. Returns an exit status. */
int feed_run(struct feed *feed);

#endif

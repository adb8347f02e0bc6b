/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where readouts come from. Each function fills an empty one, or returns false after saying why. */
#ifndef STPCTL_SOURCES_H
#define STPCTL_SOURCES_H

#include "readout.h"
#include "utils/counters/harvest_file.h"

struct source {
	struct stp_settings settings;
	struct stp_gid peer;
	struct harvest_port harvested;
};

/* These start no stpd. With none running the totals are those stored. */
bool read_device(const struct source *source, struct readout *readout);
bool read_processes(const struct source *source, struct readout *readout);
bool read_qps(const struct source *source, struct readout *readout);
bool read_harvested(const struct source *source, struct readout *readout);

bool read_peer(const struct source *source, struct readout *readout);

void describe_harvest(struct harvest_port port, const struct harvest *harvest,
		      struct readout *readout);

#endif

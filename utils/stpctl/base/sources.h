/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where readouts come from. Each function fills an empty one, or returns false after saying why. */
#ifndef STPCTL_BASE_SOURCES_H
#define STPCTL_BASE_SOURCES_H

#include "libstp/control/report.h"
#include "readout.h"
#include "utils/counters/harvest_file.h"

struct source {
	struct stp_settings settings;
	char kernel_device[STP_DEVICE_NAME_SIZE]; /* empty for the user host */
	struct stp_gid peer;
	struct harvest_port harvested;
};

/* Reads the settings, and chooses the device as stp-run does. */
bool source_choose_device(struct source *source);

/* Leaves `report` NULL if the device is the user host's and no stpd is running. */
bool source_fetch(const struct source *source, const struct stp_report **report);

/* These start no stpd. With none running the totals are those stored. */
bool read_device(const struct source *source, struct readout *readout);
bool read_processes(const struct source *source, struct readout *readout);
bool read_qps(const struct source *source, struct readout *readout);
bool read_harvested(const struct source *source, struct readout *readout);

bool read_peer(const struct source *source, struct readout *readout);

void describe_harvest(struct harvest_port port, const struct harvest *harvest,
		      struct readout *readout);

#endif

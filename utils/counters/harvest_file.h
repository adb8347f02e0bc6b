/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The totals of a hardware port, which stpctl harvest writes and anybody may read. */
#ifndef STP_COUNTERS_HARVEST_FILE_H
#define STP_COUNTERS_HARVEST_FILE_H

#include "saved_counters.h"

/* Of the file in which stpd keeps what perfquery is shown of such a port. */
#define HARVEST_PMA_EXTENSION "pma"

struct harvest_port {
	u16 lid;
	u8 number;
};

struct harvest {
	struct stp_port_counters totals;
	struct stp_port_counters readings; /* of the narrow fields, when last seen */
	struct stp_port_counters losses;   /* how often each field was found to have lost counts */
	u64 silent_since; /* in seconds of the real-time clock, or zero if the port answers */
};

void harvest_path(char path[PATH_MAX], struct harvest_port port, const char *extension);

/* Returns how many ports of the LID have been harvested. Picks one of them if `port` is none. */
size_t harvest_find(struct harvest_port *port);

/* Returns whether the port has been harvested. `kv_file` is to be freed either way. */
bool harvest_load(struct kv_file *kv_file, struct harvest_port port, struct harvest *harvest);
int harvest_save(struct kv_file *kv_file, struct harvest_port port, const struct harvest *harvest);

#endif

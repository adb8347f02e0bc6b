/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A port of an InfiniBand fabric, reached through libibmad. */
#ifndef STPCTL_FABRIC_H
#define STPCTL_FABRIC_H

#include "accumulator.h"

struct fabric {
	struct ibmad_port *adapter;
	struct harvest_port port;
};

/* With no name and port 0, libibumad chooses the local adapter. */
bool fabric_open(struct fabric *fabric, char *adapter, int adapter_port);
void fabric_close(struct fabric *fabric);

/* These return whether the port answered. */
bool fabric_read(const struct fabric *fabric, u8 reading[PORT_COUNTERS_SIZE]);
bool fabric_clear(const struct fabric *fabric, u32 selection);

/* In bits a second. That of the fastest links if the port will not say. */
u64 fabric_link_rate(const struct fabric *fabric);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Decides which address has which GID index. */
#ifndef STPD_DEVICE_GID_TABLE_H
#define STPD_DEVICE_GID_TABLE_H

#include "libstp/control/pages.h"
#include "libstp/control/settings.h"

struct gid_table {
	struct stp_port_state port;
	char netdev[STP_GID_TABLE_SIZE][IF_NAMESIZE]; /* empty in an empty slot */
};

/*
 * Brings a table, which starts zeroed, up to date with the current addresses of `netdevs`.
 * An address keeps its index for as long as it is listed. The last index repeats the first entry,
 * for the programs that take the last.
 */
void gid_table_update(struct gid_table *table, const struct stp_netdevs *netdevs);

/* The lowest index in use, or zero. The port counts as being on that entry's interface. */
int gid_table_first(const struct gid_table *table);

#endif

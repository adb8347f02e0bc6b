/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Passes each instance's table to the next stpd, so that every address keeps its GID index. */
#ifndef STPD_DEVICE_GID_MEMORY_H
#define STPD_DEVICE_GID_MEMORY_H

#include "gid_table.h"

void gid_memory_keep(const struct stp_netdevs *netdevs, const struct gid_table *table);
void gid_memory_forget(const struct stp_netdevs *netdevs);

/* Leaves `table` alone if none is kept. */
void gid_memory_recall(const struct stp_netdevs *netdevs, struct gid_table *table);

#endif

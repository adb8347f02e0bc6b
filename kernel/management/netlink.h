/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The generic netlink family of uapi/stp_netlink.h. */
#ifndef STP_KERNEL_MANAGEMENT_NETLINK_H
#define STP_KERNEL_MANAGEMENT_NETLINK_H

#include <rdma/ib_verbs.h>

struct stp_dev;

/* It must be running whenever a device exists. */
int stp_netlink_start(void);
void stp_netlink_stop(void);

/* May sleep. */
void stp_netlink_announce_answer(struct stp_dev *dev, const union ib_gid *source, const u8 *mad);

#endif

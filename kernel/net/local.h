/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The link between a device's own QPs: a queue that is emptied after each round of sending. Short
 * payloads are copied into it. Long ones stay where they are until they are copied page to page.
 */
#ifndef STP_KERNEL_NET_LOCAL_H
#define STP_KERNEL_NET_LOCAL_H

#include "libstp/engine/verbs/link.h"

struct stp_dev;

int stp_local_create(struct stp_dev *dev);
void stp_local_destroy(struct stp_dev *dev);

struct stp_link *stp_local_link(struct stp_dev *dev);

/* Returns whether there was anything to deliver. */
bool stp_local_deliver(struct stp_dev *dev);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The emit stage's trips through the IP stack, made in order by a worker on a chosen processor. */
#ifndef STP_KERNEL_NET_PIPELINE_H
#define STP_KERNEL_NET_PIPELINE_H

#include "base/device.h"

void stp_pipeline_init(struct stp_dev *dev);

/* Once the engine has halted. */
void stp_pipeline_free(struct stp_dev *dev);

/* For the runner: sends an IP packet, now or from that processor. Returns false if it was dropped.
 */
bool stp_pipeline_send(struct stp_dev *dev, struct sk_buff *skb);

#endif

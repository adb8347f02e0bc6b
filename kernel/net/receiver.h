/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The queue of datagrams that have come from the network, and their way into the engine. */
#ifndef STP_KERNEL_NET_RECEIVER_H
#define STP_KERNEL_NET_RECEIVER_H

#include <linux/skbuff.h>

#include "libstp/engine/base/base.h"

struct stp_dev;

int stp_receiver_create(struct stp_dev *dev);
void stp_receiver_destroy(struct stp_dev *dev);

/* From a softirq. Takes a datagram, or a batch of them, whose data is the UDP payload. */
void stp_receiver_queue(struct stp_dev *dev, struct sk_buff *skb);

/* For the runner. Returns whether more is queued. */
bool stp_receiver_poll(struct stp_dev *dev);

/* The same for all that is queued now. */
void stp_receiver_drain(struct stp_dev *dev);

struct stp_gid stp_skb_destination(const struct sk_buff *skb);

#endif

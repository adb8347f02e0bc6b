/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* UDP port 4791 of one network namespace, held while it has devices and shared among them. */
#ifndef STP_KERNEL_NET_SOCKETS_H
#define STP_KERNEL_NET_SOCKETS_H

#include <linux/net.h>

struct stp_dev;

struct stp_sockets {
	struct socket *ipv4;
	struct socket *ipv6; /* NULL where IPv6 is disabled */
	struct list_head devices;
	spinlock_t intake; /* keeps packets in order between a socket and a device */
};

int stp_sockets_start(void);
void stp_sockets_stop(void);

int stp_sockets_attach(struct stp_dev *dev);

/* On return no packet reaches the device. It must send none any more. */
void stp_sockets_detach(struct stp_dev *dev);

/*
 * The registered devices whose interface is in `net`, one for each call, with a reference for
 * ib_device_put(). `*cursor` starts at zero.
 */
struct stp_dev *stp_dev_get_next(struct net *net, u32 *cursor);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The sockets that share the UDP port. The kernel numbers them in the order of binding and
 * renumbers when one closes, so none is closed while stpd runs. stpd reads those not lent out.
 */
#ifndef STPD_NET_UDP_GROUP_H
#define STPD_NET_UDP_GROUP_H

#include "libstp/user/udp/listener.h"

/* `handler` is given whatever arrives for slot 0, or for a slot that nobody has. */
void udp_group_init(u16 port, void (*handler)(const u8 *bytes, const struct stp_datagram *datagram,
					      u32 socket_drops));

u16 udp_group_port(void);

/* Takes the port unless stpd has it already. Failures are a negative errno. */
int udp_group_open(void);
void udp_group_close(void);

/* Returns a slot's socket, emptied, and stops reading it until it is taken back. */
int udp_group_lend(u32 slot);
void udp_group_take_back(u32 slot);

/* Applies a change in who has which block of QP numbers. */
int udp_group_steer(void);

#endif

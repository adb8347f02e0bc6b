/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The sockets that share the UDP port. The kernel numbers them in the order of binding and
 * renumbers when one closes, so all stay open in the store. stpd reads those not lent out.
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

/* Takes the port by way of the sockets in a store, if stpd does not have it. */
void udp_group_inherit(int store);

/* False where the kernel ignores steering, as gVisor does. Everything then arrives for slot 0. */
bool udp_group_can_lend(void);

/* Returns a slot's socket, and stops reading it until it is taken back. A free one is emptied. */
int udp_group_lend(u32 slot);
void udp_group_take_back(u32 slot);

/* Marks a slot's socket as lent by an earlier stpd. */
void udp_group_note_lent(u32 slot);

/* Whether the socket is lent, and its borrower has yet to read a datagram. */
bool udp_group_has_unread(u32 slot);

/* Prepares to read a slot's datagrams, and multicast, on its behalf. */
int udp_group_read_for(u32 slot);

/* Applies a change in who has which block of QP numbers. */
int udp_group_steer(void);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Receives the packets for QP1, and counts those that are for nobody. */
#ifndef STPD_QP1_H
#define STPD_QP1_H

#include "libstp/user/udp/listener.h"

/* `socket_drops` is how many datagrams were lost just before this one. */
void qp1_receive(const u8 *bytes, const struct stp_datagram *datagram, u32 socket_drops);

/* Takes back a packet of QP1's that found no open port at its destination. */
void qp1_bounce(const struct stp_gid *destination, const u8 *bytes, u32 size);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Sends from QP1 to other machines. */
#ifndef STPD_NET_QP1_SENDER_H
#define STPD_NET_QP1_SENDER_H

#include "libstp/engine/wire/icrc.h"
#include "libstp/engine/abi/qp_summary.h"

/* `handler` is given back each packet that ICMP says found no open port at its destination. */
void qp1_sender_init(void (*handler)(const struct stp_gid *destination, const u8 *bytes, u32 size));

/* A MAD that cannot be sent is counted, and otherwise like one that was lost. */
void qp1_send_to(const struct stp_gid *source, const struct stp_gid *destination, u32 qpn,
		 const u8 mad[STP_MAD_SIZE]);

static inline void qp1_send(const struct stp_gid *source, const struct stp_gid *destination,
			    const u8 mad[STP_MAD_SIZE])
{
	qp1_send_to(source, destination, STP_GSI_QPN, mad);
}

/* Acknowledges a message in the name of another QP. */
void qp1_send_ack(const struct stp_qp_summary *qp, u32 psn, u32 msn);

/*
 * Makes the kernel look for the next hop's link-layer address. Without privilege the only way is
 * to send something, so this sends an empty datagram to the discard port.
 */
void qp1_solicit(const struct stp_gid *source, const struct stp_gid *destination);

/* For a MAD that stpd hands to itself: shows it to the taps, and says whether the link is up. */
bool qp1_may_turn_back(const struct stp_gid *source, const struct stp_gid *destination,
		       const u8 mad[STP_MAD_SIZE]);

#endif

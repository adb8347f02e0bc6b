/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The Hello: the vendor-class MAD by which two connected QPs agree on scheduled transfer. */
#ifndef STP_ENGINE_WIRE_HELLO_H
#define STP_ENGINE_WIRE_HELLO_H

#include "libstp/engine/verbs/host.h"

enum stp_hello_flag {
	STP_HELLO_AGREED = 1 << 0,   /* the sender needs no answer */
	STP_HELLO_DATA_CRC = 1 << 1, /* the sender wants an ICRC on Data, both ways */
	/* Between hosts rather than QPs: see pacing.h. */
	STP_HELLO_ROOM_QUERY = 1 << 2,
	STP_HELLO_ROOM_ANSWER = 1 << 3,
};

struct stp_hello {
	u32 flags;
	u32 source_qpn;
	u32 dest_qpn;
	u32 cookie;	  /* what packets to the sender must carry; never zero */
	u32 echo;	  /* the receiver's cookie as the sender knows it, or zero */
	u32 credit;	  /* bytes that may be sent to the sender with no grant */
	u32 max_datagram; /* the largest UDP payload that the sender takes */
	u64 incarnation;  /* grows whenever the sender's QP starts afresh */
};

void stp_hello_build(const struct stp_hello *hello, u8 mad[STP_MAD_SIZE]);
bool stp_hello_parse(struct stp_hello *hello, const u8 mad[STP_MAD_SIZE]);

/* Sends to QP1 at `address`. A Hello for which there is no route or no room is lost. */
void stp_hello_send(struct stp_engine *engine, const struct stp_address *address,
		    const struct stp_hello *hello, const struct stp_qp *qp);

/* If `packet` is a Hello to QP1, gives the QP that it is for. The MAD is at `packet->bytes`. */
bool stp_hello_destination(const struct stp_packet *packet, u32 *qpn);

#endif

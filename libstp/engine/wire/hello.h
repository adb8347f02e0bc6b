/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The Hello, by which two STP devices agree on a connection. It is a MAD of a vendor's class. */
#ifndef STP_ENGINE_WIRE_HELLO_H
#define STP_ENGINE_WIRE_HELLO_H

#include "packet.h"

/* Base version 1, vendor class 0x0f, class version 1, method Send: nobody owes it an answer. */
#define STP_HELLO_IDENTITY 0x010f0103
#define STP_HELLO_MAGIC	   0x53545048 /* "STPH" */

enum stp_hello_offset {
	STP_HELLO_AT_TRANSACTION = 8,
	STP_HELLO_AT_ATTRIBUTE = 16,
	STP_HELLO_AT_MAGIC = 24,
	STP_HELLO_AT_LOWEST_VERSION = 28,
	STP_HELLO_AT_HIGHEST_VERSION = 29,
	STP_HELLO_AT_FLAGS = 30,
	STP_HELLO_AT_SOURCE_QPN = 32,
	STP_HELLO_AT_DEST_QPN = 36,
	STP_HELLO_AT_COOKIE = 40,
	STP_HELLO_AT_ECHO = 44,
	STP_HELLO_AT_CREDIT = 48,
	STP_HELLO_AT_MAX_DATAGRAM = 52,
};

enum stp_hello_flag {
	STP_HELLO_AGREED = 1 << 0, /* the sender needs no answer */
	STP_HELLO_CRC = 1 << 1,	   /* the sender wants a CRC on each datagram, both ways */
	STP_HELLO_RESET = 1 << 2,  /* the sender has no connection with the number in `echo` */
	STP_HELLO_PLAIN = 1 << 3,  /* with RESET: nor will it agree on one */
	STP_HELLO_QUERY = 1 << 4,  /* to a host: is its process merely not reading? */
	STP_HELLO_ALIVE = 1 << 5,  /* from a host: it is */
	STP_HELLO_ABSENT = 1 << 6, /* from a host: it is gone. All three echo the connection */
};

/* These go to or come from a host, for any of its contexts. All others pass between two contexts.
 */
#define STP_HELLO_OF_HOST (STP_HELLO_QUERY | STP_HELLO_ALIVE | STP_HELLO_ABSENT)

struct stp_hello {
	u32 flags;
	u32 source_qpn;
	u32 dest_qpn;
	u32 cookie;	  /* random, and never zero */
	u32 echo;	  /* the receiver's cookie as the sender knows it, or zero */
	u32 credit;	  /* bytes that may be sent to the sender with no grant */
	u32 max_datagram; /* the largest UDP payload that the sender takes */
};

void stp_hello_build(const struct stp_hello *hello, u8 mad[STP_MAD_SIZE]);

/* A host's answer to a Query. */
static inline struct stp_hello stp_hello_answer(struct stp_hello query, enum stp_hello_flag verdict)
{
	struct stp_hello answer = query;

	answer.flags = verdict;
	answer.source_qpn = query.dest_qpn;
	answer.dest_qpn = query.source_qpn;
	return answer;
}

/* Fails also for a Hello whose sender does not speak our version. */
bool stp_hello_parse(struct stp_hello *hello, const u8 mad[STP_HELLO_SIZE]);

/* The same for a packet to QP1, which may be anything. */
bool stp_hello_parse_mad(struct stp_hello *hello, const struct stp_packet *packet);

#endif

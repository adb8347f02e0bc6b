// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hello.h"

#define HELLO_ATTRIBUTE 0x5354

void stp_hello_build(const struct stp_hello *hello, u8 mad[STP_MAD_SIZE])
{
	stp_memset(mad, 0, STP_MAD_SIZE);
	stp_put_be(mad, 4, STP_HELLO_IDENTITY);
	stp_put_be(mad + STP_HELLO_AT_TRANSACTION, 8, hello->source_qpn);
	stp_put_be(mad + STP_HELLO_AT_ATTRIBUTE, 2, HELLO_ATTRIBUTE);
	stp_put_be(mad + STP_HELLO_AT_MAGIC, 4, STP_HELLO_MAGIC);
	mad[STP_HELLO_AT_LOWEST_VERSION] = STP_WIRE_VERSION;
	mad[STP_HELLO_AT_HIGHEST_VERSION] = STP_WIRE_VERSION;
	stp_put_be(mad + STP_HELLO_AT_FLAGS, 2, hello->flags);
	stp_put_be(mad + STP_HELLO_AT_SOURCE_QPN, 4, hello->source_qpn);
	stp_put_be(mad + STP_HELLO_AT_DEST_QPN, 4, hello->dest_qpn);
	stp_put_be(mad + STP_HELLO_AT_COOKIE, 4, hello->cookie);
	stp_put_be(mad + STP_HELLO_AT_ECHO, 4, hello->echo);
	stp_put_be(mad + STP_HELLO_AT_CREDIT, 4, hello->credit);
	stp_put_be(mad + STP_HELLO_AT_MAX_DATAGRAM, 4, hello->max_datagram);
}

bool stp_hello_parse(struct stp_hello *hello, const u8 mad[STP_HELLO_SIZE])
{
	if (stp_get_be(mad, 4) != STP_HELLO_IDENTITY ||
	    stp_get_be(mad + STP_HELLO_AT_ATTRIBUTE, 2) != HELLO_ATTRIBUTE ||
	    stp_get_be(mad + STP_HELLO_AT_MAGIC, 4) != STP_HELLO_MAGIC ||
	    mad[STP_HELLO_AT_LOWEST_VERSION] > STP_WIRE_VERSION ||
	    mad[STP_HELLO_AT_HIGHEST_VERSION] < STP_WIRE_VERSION)
		return false;
	hello->flags = stp_get_be(mad + STP_HELLO_AT_FLAGS, 2);
	hello->source_qpn = stp_get_be(mad + STP_HELLO_AT_SOURCE_QPN, 4) & STP_24_BITS;
	hello->dest_qpn = stp_get_be(mad + STP_HELLO_AT_DEST_QPN, 4) & STP_24_BITS;
	hello->cookie = stp_get_be(mad + STP_HELLO_AT_COOKIE, 4);
	hello->echo = stp_get_be(mad + STP_HELLO_AT_ECHO, 4);
	hello->credit = stp_get_be(mad + STP_HELLO_AT_CREDIT, 4);
	hello->max_datagram = stp_get_be(mad + STP_HELLO_AT_MAX_DATAGRAM, 4);
	return hello->cookie != 0;
}

bool stp_hello_parse_mad(struct stp_hello *hello, const struct stp_packet *packet)
{
	return packet->opcode == (STP_WIRE_UD | STP_OP_SEND_ONLY) && packet->qkey == STP_GSI_QKEY &&
	       packet->length == STP_MAD_SIZE && stp_hello_parse(hello, packet->bytes);
}

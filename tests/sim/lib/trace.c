// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "trace.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "node.h"

static bool is_wanted;

__attribute__((constructor)) static void read_setting(void)
{
	is_wanted = getenv("STP_SIM_TRACE");
}

static void print_headers(const struct stp_packet *packet)
{
	printf(" qp %06x op %02x psn %06x length %u", packet->dest_qpn, packet->opcode, packet->psn,
	       packet->length);
	if (packet->traits & STP_HAS_AETH)
		printf(" syndrome %02x", packet->syndrome);
	if (packet->traits & STP_HAS_STH)
		printf(" stream %u offset %" PRIu64, packet->stream, packet->offset);
	if (packet->traits & (STP_HAS_RETH | STP_HAS_RTS))
		printf(" message %" PRIu64, packet->message_length);
	if (packet->traits & STP_IS_LONG)
		printf(" serial %u state %u", packet->lth.serial, packet->lth.state);
	if (packet->traits & STP_HAS_CTS)
		printf(" window %u declared %" PRIu64, packet->window, packet->declared);
}

void sim_trace(const char *what, const struct sim_frame *frame)
{
	struct stp_packet packet;

	if (!is_wanted)
		return;
	printf("%" PRIu64 ".%09" PRIu64 " %s %u>%u", (u64)(sim_now() / STP_SEC),
	       (u64)(sim_now() % STP_SEC), what, frame->from->gid.raw[15], frame->to->gid.raw[15]);
	if (stp_packet_parse(&packet, frame->data, frame->size, STP_FRAMING_UDP))
		print_headers(&packet);
	putchar('\n');
}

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
	if (packet->traits & STP_HAS_RETH)
		printf(" message %" PRIu64, packet->message_length);
	if (packet->traits & STP_IS_LONG)
		printf(" serial %u state %u", packet->lth.serial, packet->lth.state);
}

static void print_stretch(const struct stp_stream_header *header, const struct stp_packet *stretch)
{
	struct stp_packet packets[STP_BURST_PACKETS];
	u32 count = sim_stretch_packets(stretch, packets);

	printf(" stream %08x flags %02x number %u offset %u length %u arrived %u",
	       header->connection, header->flags, header->number, header->offset, stretch->length,
	       header->arrived);
	if (header->flags & STP_STREAM_CLEAR_TO_SEND)
		printf(" highest %u window %u ranges %u", header->report.highest_number,
		       header->report.window, header->report.num_ranges);
	for (u32 i = 0; i < count; i++) {
		putchar(';');
		print_headers(&packets[i]);
	}
}

static void print_frame(const struct sim_frame *frame)
{
	struct stp_stream_header header;
	struct stp_packet packet;
	struct stp_hello hello;

	if (!sim_frame_parse(frame, &packet))
		return;
	if (sim_frame_header(frame, &header))
		print_stretch(&header, &packet);
	else if (sim_frame_hello(frame, &hello))
		printf(" hello flags %02x cookie %08x echo %08x", hello.flags, hello.cookie,
		       hello.echo);
	else
		print_headers(&packet);
}

void sim_trace(const char *what, const struct sim_frame *frame)
{
	if (!is_wanted)
		return;
	printf("%" PRIu64 ".%09" PRIu64 " %s %u>%u", (u64)(sim_now() / STP_SEC),
	       (u64)(sim_now() % STP_SEC), what, frame->from->gid.raw[15], frame->to->gid.raw[15]);
	print_frame(frame);
	putchar('\n');
}

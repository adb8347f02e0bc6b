// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Succeeds if a capture has RoCEv2 packets, and each ICRC or stream's CRC is exactly right. */
#include "libstp/engine/wire/stream.h"

#include "capture.h"

static bool has_right_crc(const struct datagram *datagram)
{
	u32 size = datagram->size - STP_STREAM_CRC_SIZE;

	return ~stp_host_crc32c(~0U, datagram->data, size) ==
	       stp_get_be(datagram->data + size, STP_STREAM_CRC_SIZE);
}

static bool has_right_icrc(const struct datagram *datagram)
{
	if (datagram->size >= STP_STREAM_OVERHEAD && datagram->data[0] == STP_OP_STREAM)
		return has_right_crc(datagram);
	return datagram->size >= STP_BTH_SIZE + STP_ICRC_SIZE &&
	       stp_icrc_check_exact(&datagram->flow, datagram->ip_id, datagram->data,
				    datagram->size);
}

static bool check(struct capture *capture)
{
	unsigned int checked = 0, wrong = 0;
	struct datagram datagram;
	int status;

	while ((status = capture_read(capture, &datagram)) > 0) {
		checked++;
		if (!has_right_icrc(&datagram) && !wrong++)
			fprintf(stderr, "frame %u has a wrong ICRC\n", capture->frame_number);
	}
	if (status < 0)
		fprintf(stderr, "frame %u is cut short\n", capture->frame_number);
	printf("%u ICRCs checked, %u wrong\n", checked, wrong);
	return checked && !wrong && !status;
}

int main(int argc, char **argv)
{
	struct capture *capture;
	bool passed;

	if (argc != 2) {
		fputs("usage: icrc-check FILE.pcap\n", stderr);
		return 2;
	}
	capture = capture_open(argv[1]);
	if (!capture) {
		fprintf(stderr, "cannot read %s as a classic pcap of Ethernet frames\n", argv[1]);
		return 2;
	}
	passed = check(capture);
	capture_close(capture);
	return !passed;
}

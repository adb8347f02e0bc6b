// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <stdlib.h>
#include <string.h>

#include "capture.h"

#define MAGIC_MICROSECONDS 0xa1b2c3d4
#define MAGIC_NANOSECONDS  0xa1b23c4d
#define LINK_ETHERNET	   1
#define ETHERNET_SIZE	   14
#define ETHERTYPE_IPV4	   0x0800
#define ETHERTYPE_IPV6	   0x86dd

struct file_header {
	u32 magic;
	u32 unused[4];
	u32 link_type;
};

struct frame_header {
	u32 time[2];
	u32 captured;
	u32 original;
};

static u32 in_host_order(const struct capture *capture, u32 value)
{
	return capture->is_swapped ? __builtin_bswap32(value) : value;
}

static bool is_magic(u32 value)
{
	return value == MAGIC_MICROSECONDS || value == MAGIC_NANOSECONDS;
}

static bool read_file_header(struct capture *capture)
{
	struct file_header header;

	if (fread(&header, sizeof(header), 1, capture->file) != 1)
		return false;
	capture->is_swapped = !is_magic(header.magic);
	return is_magic(in_host_order(capture, header.magic)) &&
	       in_host_order(capture, header.link_type) == LINK_ETHERNET;
}

struct capture *capture_open(const char *path)
{
	struct capture *capture = calloc(1, sizeof(*capture));

	if (!capture)
		return NULL;
	capture->file = fopen(path, "rb");
	if (capture->file && read_file_header(capture))
		return capture;
	capture_close(capture);
	return NULL;
}

void capture_close(struct capture *capture)
{
	if (capture->file)
		fclose(capture->file);
	free(capture);
}

static struct stp_gid mapped_ipv4(const u8 *address)
{
	struct stp_gid gid = { .raw = { [10] = 0xff, [11] = 0xff } };

	memcpy(gid.raw + 12, address, 4);
	return gid;
}

/* Returns the offset of the frame's UDP header, or zero if it has none. */
static u32 decode_ip(const u8 *frame, u32 size, struct datagram *datagram)
{
	const u8 *ip = frame + ETHERNET_SIZE;
	u16 type = stp_get_be(ip - 2, 2);
	u32 udp = 0;

	if (type == ETHERTYPE_IPV4 && ip[9] == STP_IP_PROTOCOL_UDP) {
		datagram->ip_id = stp_get_be(ip + 4, 2);
		datagram->flow.source = mapped_ipv4(ip + 12);
		datagram->flow.destination = mapped_ipv4(ip + 16);
		udp = ETHERNET_SIZE + (ip[0] & 0xf) * 4;
	} else if (type == ETHERTYPE_IPV6 && ip[6] == STP_IP_PROTOCOL_UDP) {
		memcpy(&datagram->flow.source, ip + 8, sizeof(struct stp_gid));
		memcpy(&datagram->flow.destination, ip + 24, sizeof(struct stp_gid));
		udp = ETHERNET_SIZE + STP_IPV6_SIZE;
	}
	return udp + STP_UDP_SIZE <= size ? udp : 0;
}

/* Returns as capture_read() does, but 0 for other traffic. */
static int decode(u8 *frame, u32 size, struct datagram *datagram)
{
	u32 udp, length;

	*datagram = (struct datagram){ 0 };
	udp = decode_ip(frame, size, datagram);
	if (!udp || stp_get_be(frame + udp + 2, 2) != STP_ROCE_PORT)
		return 0;
	length = stp_get_be(frame + udp + 4, 2);
	if (length < STP_UDP_SIZE || length > size - udp)
		return -1;
	datagram->flow.source_port = stp_get_be(frame + udp, 2);
	datagram->flow.destination_port = STP_ROCE_PORT;
	datagram->data = frame + udp + STP_UDP_SIZE;
	datagram->size = length - STP_UDP_SIZE;
	return 1;
}

int capture_read(struct capture *capture, struct datagram *datagram)
{
	int found = 0;

	while (!found) {
		struct frame_header header;
		size_t size = fread(&header, 1, sizeof(header), capture->file);

		if (!size)
			return 0;
		capture->frame_number++;
		if (size != sizeof(header))
			return -1;
		size = in_host_order(capture, header.captured);
		if (size > CAPTURE_MAX_FRAME ||
		    fread(capture->frame, 1, size, capture->file) != size)
			return -1;
		found = decode(capture->frame, size, datagram);
	}
	return found;
}

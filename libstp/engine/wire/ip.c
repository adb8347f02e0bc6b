// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ip.h"

u32 stp_ip_sum(u32 sum, const u8 *bytes, u32 size)
{
	for (u32 i = 0; i + 1 < size; i += 2)
		sum += stp_get_be(bytes + i, 2);
	return size % 2 ? sum + (bytes[size - 1] << 8) : sum;
}

u16 stp_ip_checksum(u32 sum)
{
	sum = (sum & 0xffff) + (sum >> 16);
	return (u16) ~(sum + (sum >> 16));
}

static void build_ipv4(u8 *header, const struct stp_origin *origin, u32 udp_length)
{
	stp_memset(header, 0, STP_IPV4_SIZE);
	header[0] = 0x45;
	header[1] = origin->traffic_class;
	stp_put_be(header + 2, 2, STP_IPV4_SIZE + udp_length);
	header[6] = 0x40;
	header[8] = origin->hop_limit;
	header[9] = STP_IP_PROTOCOL_UDP;
	stp_memcpy(header + 12, origin->source.raw + 12, 4);
	stp_memcpy(header + 16, origin->destination.raw + 12, 4);
	stp_put_be(header + 10, 2, stp_ip_checksum(stp_ip_sum(0, header, STP_IPV4_SIZE)));
}

void stp_ip_header_build(u8 *header, const struct stp_origin *origin, u32 udp_length)
{
	if (stp_gid_is_ipv4(&origin->source)) {
		build_ipv4(header, origin, udp_length);
		return;
	}
	stp_put_be(header, 4, 6U << 28 | (u32)origin->traffic_class << 20);
	stp_put_be(header + 4, 2, udp_length);
	header[6] = STP_IP_PROTOCOL_UDP;
	header[7] = origin->hop_limit;
	stp_memcpy(header + 8, &origin->source, sizeof(origin->source));
	stp_memcpy(header + 24, &origin->destination, sizeof(origin->destination));
}

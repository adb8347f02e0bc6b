// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "icrc.h"

#define DUMMY_LRH_SIZE 8
#define IPV4_ID_OFFSET 4
#define BTH_VARIANT    4 /* the byte with FECN and BECN */

/* To copy a packet this short behind its pseudo-header costs less than a second CRC. */
#define MOST_JOINED 128

/* Polynomials are bit-reflected, as in the CRC register: the top bit is the constant term. */
#define POLYNOMIAL 0xedb88320U
#define ONE	   0x80000000U

/* Fields that routers may change count as all ones, which `header` already holds. */
static u8 *put_ip_header(u8 *header, const struct stp_flow *flow, u16 ip_id, u32 udp_length)
{
	const u16 dont_fragment = 0x4000;

	if (stp_gid_is_ipv4(&flow->destination)) {
		header[0] = 0x45;
		stp_put_be(header + 2, 2, STP_IPV4_SIZE + udp_length);
		stp_put_be(header + IPV4_ID_OFFSET, 2, ip_id);
		stp_put_be(header + 6, 2, dont_fragment);
		header[9] = STP_IP_PROTOCOL_UDP;
		stp_memcpy(header + 12, flow->source.raw + 12, 4);
		stp_memcpy(header + 16, flow->destination.raw + 12, 4);
		return header + STP_IPV4_SIZE;
	}
	header[0] = 0x6f;
	stp_put_be(header + 4, 2, udp_length);
	header[6] = STP_IP_PROTOCOL_UDP;
	stp_memcpy(header + 8, flow->source.raw, 16);
	stp_memcpy(header + 24, flow->destination.raw, 16);
	return header + STP_IPV6_SIZE;
}

static u32 compute(const struct stp_flow *flow, u16 ip_id, const u8 *data, u32 size)
{
	u8 prefix[DUMMY_LRH_SIZE + STP_IPV6_SIZE + STP_UDP_SIZE + MOST_JOINED];
	u32 covered = size - STP_ICRC_SIZE,
	    joined = covered <= MOST_JOINED ? covered : STP_BTH_SIZE;
	u8 *udp, *bth;
	u32 crc;

	stp_memset(prefix, 0xff, sizeof(prefix) - MOST_JOINED);
	udp = put_ip_header(prefix + DUMMY_LRH_SIZE, flow, ip_id, STP_UDP_SIZE + size);
	stp_put_be(udp, 2, flow->source_port);
	stp_put_be(udp + 2, 2, flow->destination_port);
	stp_put_be(udp + 4, 2, STP_UDP_SIZE + size);
	bth = udp + STP_UDP_SIZE;
	stp_memcpy(bth, data, joined);
	bth[BTH_VARIANT] = 0xff;

	crc = stp_host_crc32(0, prefix, bth + joined - prefix);
	return joined == covered ? crc : stp_host_crc32(crc, data + joined, covered - joined);
}

static u32 stored(const u8 *data, u32 size)
{
	return __builtin_bswap32(stp_get_be(data + size - STP_ICRC_SIZE, STP_ICRC_SIZE));
}

void stp_icrc_store(const struct stp_flow *flow, u16 ip_id, u8 *data, u32 size)
{
	stp_put_be(data + size - STP_ICRC_SIZE, STP_ICRC_SIZE,
		   __builtin_bswap32(compute(flow, ip_id, data, size)));
}

bool stp_icrc_check_exact(const struct stp_flow *flow, u16 ip_id, const u8 *data, u32 size)
{
	return compute(flow, ip_id, data, size) == stored(data, size);
}

static u32 multiply(u32 a, u32 b)
{
	u32 product = 0;

	for (; a; a <<= 1) {
		product ^= a & ONE ? b : 0;
		b = b >> 1 ^ (b & 1 ? POLYNOMIAL : 0);
	}
	return product;
}

/* The register as it was `bytes` zero bytes earlier. */
static u32 rewind_register(u32 crc, u32 bytes)
{
	u32 factor = ONE;

	for (int bit = 0; bit < 8; bit++)
		factor = factor & ONE ? (factor ^ POLYNOMIAL) << 1 | 1 : factor << 1;
	for (; bytes; bytes >>= 1) {
		if (bytes & 1)
			crc = multiply(crc, factor);
		factor = multiply(factor, factor);
	}
	return crc;
}

/*
 * The CRC is linear: if only the identification differs, the difference of the two CRCs, wound
 * back to that field, is the difference of the two identifications and so fits in 16 bits.
 */
bool stp_icrc_check(const struct stp_flow *flow, u16 likely_id, const u8 *data, u32 size)
{
	u32 difference = compute(flow, likely_id, data, size) ^ stored(data, size);
	u32 from_id = STP_IPV4_SIZE - IPV4_ID_OFFSET + STP_UDP_SIZE + size - STP_ICRC_SIZE;

	if (likely(!difference))
		return true;
	return stp_gid_is_ipv4(&flow->destination) &&
	       rewind_register(difference, from_id) <= 0xffff;
}

void stp_icrc_spoil(const struct stp_flow *flow, u16 ip_id, u8 *data, u32 size)
{
	u8 *victim = &data[size - STP_ICRC_SIZE - 1];

	for (u8 bit = 1; bit; bit <<= 1) {
		*victim ^= bit;
		if (!stp_icrc_check(flow, ip_id, data, size))
			return;
		*victim ^= bit;
	}
}

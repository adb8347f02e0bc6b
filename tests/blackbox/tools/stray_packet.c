// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Sends one RoCEv2 WRITE with PSN 0 over IPv4, with one chosen flaw, or a storm of random packets.
 * It shares no code with STP.
 */
#include <arpa/inet.h>
#include <endian.h>
#include <err.h>
#include <isa-l/crc.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define ROCE_PORT	   4791
#define WRITE_ONLY	   0x0a
#define READ_RESPONSE_ONLY 0x10
#define RESERVED_OPCODE	   0x1f
#define UD_SEND_ONLY	   0x64
#define ICRC_SIZE	   4

struct packet {
	uint8_t opcode;
	uint8_t flags;
	uint16_t pkey;
	uint32_t qpn;
	uint32_t psn;
	uint64_t address;
	uint32_t rkey;
	uint32_t length;
	uint8_t payload[32];
	uint8_t room_for_icrc[ICRC_SIZE];
} __attribute__((packed));

/* What the ICRC covers, with ones in the fields that may change on the way. */
struct invariant {
	uint64_t ones;
	struct iphdr ip;
	struct udphdr udp;
	struct packet packet;
} __attribute__((packed));

struct route {
	struct sockaddr_in from;
	struct sockaddr_in to;
};

/* Returns the length with the ICRC. An unconnected socket that forbids fragments sends IP ID 0. */
static size_t append_icrc(struct packet *packet, size_t length, const struct route *route)
{
	size_t udp_length = sizeof(struct udphdr) + length + ICRC_SIZE;
	struct invariant covered = {
		.ones = UINT64_MAX,
		.ip.version = 4,
		.ip.ihl = 5,
		.ip.tos = UINT8_MAX,
		.ip.tot_len = htons(sizeof(struct iphdr) + udp_length),
		.ip.frag_off = htons(IP_DF),
		.ip.ttl = UINT8_MAX,
		.ip.protocol = IPPROTO_UDP,
		.ip.check = UINT16_MAX,
		.ip.saddr = route->from.sin_addr.s_addr,
		.ip.daddr = route->to.sin_addr.s_addr,
		.udp.source = route->from.sin_port,
		.udp.dest = route->to.sin_port,
		.udp.len = htons(udp_length),
		.udp.check = UINT16_MAX,
		.packet = *packet,
	};
	uint32_t icrc;

	covered.packet.qpn |= htonl(0xff000000);
	icrc = htole32(crc32_gzip_refl(0, (uint8_t *)&covered,
				       offsetof(struct invariant, packet) + length));
	memcpy((uint8_t *)packet + length, &icrc, ICRC_SIZE);
	return length + ICRC_SIZE;
}

/* Returns how many bytes to send. */
static size_t spoil_and_seal(struct packet *packet, const char *flaw, const struct route *route)
{
	size_t length = offsetof(struct packet, room_for_icrc);
	bool corrupt = !strcmp(flaw, "corrupt");

	if (!strcmp(flaw, "short"))
		return offsetof(struct packet, psn) + 1;

	if (!strcmp(flaw, "truncated")) {
		length = offsetof(struct packet, rkey);
	} else if (!strcmp(flaw, "reserved-opcode")) {
		packet->opcode = RESERVED_OPCODE;
	} else if (!strcmp(flaw, "unasked-response")) {
		packet->opcode = READ_RESPONSE_ONLY;
		packet->psn = htonl(1000);
		packet->address = 0;
	} else if (!strcmp(flaw, "short-mad")) {
		/* The address lies where a datagram has its Q_Key and source QP. */
		packet->opcode = UD_SEND_ONLY;
	} else if (!strcmp(flaw, "unknown-qp")) {
		packet->qpn ^= htonl(0x800);
	} else if (!strcmp(flaw, "foreign-pkey")) {
		packet->pkey = htons(0x8123);
	} else if (!corrupt && strcmp(flaw, "none") != 0) {
		errx(2, "no flaw is called %s", flaw);
	}
	length = append_icrc(packet, length, route);
	packet->payload[0] ^= corrupt;
	return length;
}

static void send_to(int fd, const void *bytes, size_t length, const struct route *route)
{
	if (sendto(fd, bytes, length, 0, (struct sockaddr *)&route->to, sizeof(route->to)) < 0)
		err(1, "cannot send");
}

static void set_option(int fd, int level, int name, int value)
{
	if (setsockopt(fd, level, name, &value, sizeof(value)))
		err(1, "cannot set an option");
}

/* Random packets for the QP: sealed ones, then batches of any segment size, then fragments. */
static void send_storm(int fd, const struct packet *model, const struct route *route)
{
	static uint8_t bytes[60000];
	struct packet *packet = (struct packet *)bytes;
	unsigned int seed = 1;

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = rand_r(&seed);
	for (int i = 0; i < 3000; i++) {
		size_t length = offsetof(struct packet, address) + (size_t)(rand_r(&seed) % 13) * 4;
		int segment = 1 + rand_r(&seed) % 1400;

		*packet = *model;
		packet->opcode = rand_r(&seed);
		packet->psn = rand_r(&seed);
		bytes[rand_r(&seed) % sizeof(*packet)] = rand_r(&seed);
		length = append_icrc(packet, length, route);
		if (i >= 2900) {
			set_option(fd, IPPROTO_UDP, UDP_SEGMENT, 0);
			set_option(fd, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DONT);
			length = rand_r(&seed) % sizeof(bytes);
		} else if (i >= 2500) {
			set_option(fd, IPPROTO_UDP, UDP_SEGMENT, segment);
			length = rand_r(&seed) % (40 * segment);
		}
		send_to(fd, bytes, length, route);
	}
}

static struct sockaddr_in parse_address(const char *text, uint16_t port)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(port) };

	if (inet_pton(AF_INET, text, &address.sin_addr) != 1)
		errx(2, "not an IPv4 address: %s", text);
	return address;
}

/* Fills in the port that was chosen. */
static int open_socket(struct sockaddr_in *from)
{
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	int no_fragments = IP_PMTUDISC_DO;
	socklen_t size = sizeof(*from);

	if (fd < 0 ||
	    setsockopt(fd, IPPROTO_IP, IP_MTU_DISCOVER, &no_fragments, sizeof(no_fragments)) ||
	    bind(fd, (struct sockaddr *)from, size) ||
	    getsockname(fd, (struct sockaddr *)from, &size))
		err(1, "cannot open the socket");
	return fd;
}

int main(int argc, char **argv)
{
	struct packet packet = { .opcode = WRITE_ONLY, .pkey = UINT16_MAX };
	struct route route;
	int fd;

	if (argc != 7)
		errx(2, "usage: stray-packet FLAW FROM TO QPN ADDRESS RKEY");
	route.from = parse_address(argv[2], 0);
	route.to = parse_address(argv[3], ROCE_PORT);
	packet.qpn = htonl(strtoul(argv[4], NULL, 0));
	packet.address = htobe64(strtoull(argv[5], NULL, 0));
	packet.rkey = htonl(strtoul(argv[6], NULL, 0));
	packet.length = htonl(sizeof(packet.payload));

	fd = open_socket(&route.from);
	if (!strcmp(argv[1], "storm"))
		send_storm(fd, &packet, &route);
	else
		send_to(fd, &packet, spoil_and_seal(&packet, argv[1], &route), &route);
	return 0;
}

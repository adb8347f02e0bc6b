// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Sends CM requests for cm-peer's port, each with a new ID and one chosen flaw. Their IP header
 * names the packet's addresses, unless two others are given.
 */
#include <err.h>
#include <stdlib.h>

#include "libstp/cm/message.h"
#include "libstp/engine/wire/icrc.h"
#include "libstp/engine/wire/packet.h"
#include "libstp/user/udp/address.h"
#include "link.h"
#include "utils/stpd/rdma_cm/ip_header.h"

#define PORT	    7000
#define SOURCE_PORT 50000
#define MAD_OFFSET  (STP_BTH_SIZE + STP_DETH_SIZE)

/* Each overwrites one byte of the MAD, or cuts it short. "datagram" is a sound SIDR_REQ. */
static const struct flaw {
	const char *name;
	u8 offset, value;
	u32 length;
} flaws[] = {
	{ "none", 0, 1, STP_MAD_SIZE },
	{ "datagram", 0, 1, STP_MAD_SIZE },
	{ "short", 0, 1, 100 },
	{ "class-version", 2, 9, STP_MAD_SIZE },
	{ "method", 3, 0x7f, STP_MAD_SIZE },
	{ "attribute", 17, 0x77, STP_MAD_SIZE },
	{ "mtu", 74, 0xf0, STP_MAD_SIZE },
	{ "ip-version", 165, 0x50, STP_MAD_SIZE },
};

static const struct flaw *flaw_named(const char *name)
{
	for (size_t i = 0; i < STP_ARRAY_SIZE(flaws); i++) {
		if (!strcmp(name, flaws[i].name))
			return &flaws[i];
	}
	errx(2, "no flaw is called %s", name);
}

static u32 build(u8 *bytes, const struct stp_flow *flow, const struct ip_header *header,
		 const struct flaw *flaw, u32 id)
{
	const struct stp_packet packet = {
		.opcode = STP_WIRE_UD | STP_OP_SEND_ONLY,
		.traits = stp_opcodes[STP_WIRE_UD | STP_OP_SEND_ONLY].traits,
		.dest_qpn = STP_GSI_QPN,
		.pkey = STP_DEFAULT_PKEY,
		.qkey = STP_GSI_QKEY,
		.length = flaw->length,
	};
	struct stp_cm_message request = {
		.kind = header->port_space == RDMA_PS_UDP ? STP_CM_SIDR_REQ : STP_CM_REQ,
		.sender_id = id,
		.path.mtu = 1,
	};

	ip_header_write(header, &request);
	stp_cm_build(&request, bytes + stp_packet_build(&packet, bytes));
	bytes[MAD_OFFSET + flaw->offset] = flaw->value;
	stp_icrc_store(flow, 0, bytes, stp_packet_size(&packet));
	return stp_packet_size(&packet);
}

static union stp_sockaddr address_of(const char *text, u16 port)
{
	return *(union stp_sockaddr *)ip_address(text, port);
}

int main(int argc, char **argv)
{
	struct stp_flow flow = { .source_port = SOURCE_PORT, .destination_port = STP_ROCE_PORT };
	u8 bytes[MAD_OFFSET + STP_MAD_SIZE + STP_ICRC_SIZE];
	union stp_sockaddr from, to;
	struct ip_header header;
	int fd;

	if (argc != 5 && argc != 7)
		errx(2, "usage: stray-request FLAW FROM TO COUNT [NAMED_FROM NAMED_TO]");
	from = address_of(argv[2], SOURCE_PORT);
	to = address_of(argv[3], STP_ROCE_PORT);
	header = (struct ip_header){ strcmp(argv[1], "datagram") ? RDMA_PS_TCP : RDMA_PS_UDP,
				     address_of(argv[argc == 7 ? 5 : 2], SOURCE_PORT),
				     address_of(argv[argc == 7 ? 6 : 3], PORT) };
	flow.source = stp_gid_from_sockaddr(&from);
	flow.destination = stp_gid_from_sockaddr(&to);
	fd = socket(from.generic.sa_family, SOCK_DGRAM, 0);
	MUST(fd < 0 || bind(fd, &from.generic, sizeof(from)));
	for (u32 id = strtoul(argv[4], NULL, 0); id; id--) {
		u32 size = build(bytes, &flow, &header, flaw_named(argv[1]), id);

		MUST(sendto(fd, bytes, size, 0, &to.generic, sizeof(to)) < 0);
	}
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ip_header.h"

#include <errno.h>

enum {
	AT_VERSION = 0,
	AT_IP_VERSION = 1, /* in the upper four bits */
	AT_SOURCE_PORT = 2,
	AT_SOURCE = 4,
	AT_DESTINATION = 20,
	IPV4_PADDING = 12,
};

static void put_address(u8 *field, const union stp_sockaddr *address)
{
	struct stp_gid gid = stp_gid_from_sockaddr(address);

	memcpy(field, &gid, sizeof(gid));
	if (stp_gid_is_ipv4(&gid))
		memset(field, 0, IPV4_PADDING);
}

void ip_header_write(const struct ip_header *header, struct stp_cm_message *request)
{
	struct stp_gid source = stp_gid_from_sockaddr(&header->source);
	u8 *data = request->private_data;

	request->service_id = ip_service_id(header->port_space, &header->destination);
	data[AT_VERSION] = 0;
	data[AT_IP_VERSION] = (stp_gid_is_ipv4(&source) ? 4 : 6) << 4;
	stp_put_be(data + AT_SOURCE_PORT, 2, ntohs(header->source.v4.sin_port));
	put_address(data + AT_SOURCE, &header->source);
	put_address(data + AT_DESTINATION, &header->destination);
}

static struct stp_gid get_address(const u8 *field, int ip_version)
{
	struct stp_gid gid;

	memcpy(&gid, field, sizeof(gid));
	return ip_version == 4 ? stp_gid_from_ipv4(stp_gid_to_ipv4(&gid)) : gid;
}

int ip_header_read(struct ip_header *header, const struct stp_cm_message *request, u32 ifindex)
{
	const u8 *data = request->private_data;
	int ip_version = data[AT_IP_VERSION] >> 4;
	struct stp_gid source = get_address(data + AT_SOURCE, ip_version);
	struct stp_gid destination = get_address(data + AT_DESTINATION, ip_version);

	if (request->service_id >> 32)
		return -ENOENT;
	if (data[AT_VERSION] || (ip_version != 4 && ip_version != 6))
		return -EBADMSG;
	header->port_space = request->service_id >> 16;
	header->source =
		stp_sockaddr_from_gid(&source, stp_get_be(data + AT_SOURCE_PORT, 2), ifindex);
	header->destination = stp_sockaddr_from_gid(&destination, request->service_id, ifindex);
	return 0;
}

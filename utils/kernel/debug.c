// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "debug.h"

#include <errno.h>
#include <netlink/genl/genl.h>
#include <string.h>

int kernel_update_debug(const struct kernel_device *device, const struct stp_debug_update *update)
{
	struct nl_msg *message = kernel_device_request(device, STP_NL_CMD_SET_DEVICE, 0);

	if (message)
		nla_put(message, STP_NL_A_UPDATE, sizeof(*update), update);
	return family_call(&device->family, message, NULL, NULL);
}

/* An error, and the end of a dump, both begin with a negative errno. */
static int verdict_of(const struct nlmsghdr *header)
{
	if (header->nlmsg_type != NLMSG_ERROR && header->nlmsg_type != NLMSG_DONE)
		return 0;
	return *(const int *)nlmsg_data(header) ?: -ENODEV;
}

int kernel_tap_open(const struct kernel_device *device, const struct stp_tap_spec *spec)
{
	struct nl_msg *message = kernel_device_request(device, STP_NL_CMD_TAP, NLM_F_DUMP);
	struct {
		struct nlmsghdr header;
		int error;
	} first;
	int sent;

	if (!message)
		return -ENOMEM;
	nla_put(message, STP_NL_A_TAP_SPEC, sizeof(*spec), spec);
	sent = nl_send_auto(device->family.socket, message);
	nlmsg_free(message);
	if (sent < 0 || recv(nl_socket_get_fd(device->family.socket), &first, sizeof(first),
			     MSG_PEEK) != sizeof(first))
		return -EIO;
	return verdict_of(&first.header);
}

int kernel_tap_read(const struct kernel_device *device, u8 bytes[KERNEL_TAP_READ_SIZE], u32 *lost)
{
	static _Alignas(struct nlmsghdr) u8 datagram[KERNEL_TAP_READ_SIZE];
	struct nlmsghdr *header = (struct nlmsghdr *)datagram;
	int size =
		(int)recv(nl_socket_get_fd(device->family.socket), datagram, sizeof(datagram), 0);
	struct nlattr *attribute;
	int length = 0, left;

	if (size < 0 || !nlmsg_ok(header, size))
		return -EIO;
	if (verdict_of(header))
		return verdict_of(header);
	nla_for_each_attr(attribute, nlmsg_attrdata(header, GENL_HDRLEN),
			  nlmsg_attrlen(header, GENL_HDRLEN), left) {
		if (nla_type(attribute) == STP_NL_A_LOST)
			*lost = nla_get_u32(attribute);
		else if (nla_type(attribute) == STP_NL_A_RECORDS)
			length += nla_memcpy(bytes + length, attribute, nla_len(attribute));
	}
	return length;
}

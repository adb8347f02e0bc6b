// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "device_list.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "hook.h"
#include "kernel_files.h"
#include "libstp/control/settings.h"

#define GET_DEVICES RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET)
#define GET_NODE    RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET_CHARDEV)

/* The kernel knows no such device, so libibverbs turns to sysfs for its node. */
#define USER_DEVICE_INDEX INT32_MAX
#define NODE_TYPE_CA	  1

#define LARGEST_DATAGRAM 32768

struct description {
	struct nlmsghdr header;
	u8 attributes[1024];
};

__thread struct device_list device_list;

/* Returns the message at `*offset` and moves past it, or NULL if no whole one is there. */
static struct nlmsghdr *next_message(void *datagram, size_t size, size_t *offset)
{
	struct nlmsghdr *message = (struct nlmsghdr *)((char *)datagram + *offset);

	if (*offset + NLMSG_HDRLEN > size || message->nlmsg_len < NLMSG_HDRLEN ||
	    message->nlmsg_len > size - *offset)
		return NULL;
	*offset += NLMSG_ALIGN(message->nlmsg_len);
	return message;
}

static bool has_text(const struct nlmsghdr *message, u16 type, const char *text)
{
	size_t size = strlen(text) + 1, offset = NLMSG_HDRLEN;

	while (offset + NLA_HDRLEN + size <= message->nlmsg_len) {
		const struct nlattr *attribute = (const void *)((const char *)message + offset);

		if (attribute->nla_type == type)
			return !memcmp(attribute + 1, text, size);
		offset += NLA_ALIGN(stp_max(attribute->nla_len, NLA_HDRLEN));
	}
	return false;
}

static bool describes(const struct nlmsghdr *message, const char *device)
{
	return message->nlmsg_type == GET_DEVICES &&
	       has_text(message, RDMA_NLDEV_ATTR_DEV_NAME, device);
}

static bool ends_list(const struct nlmsghdr *message)
{
	return message->nlmsg_type == NLMSG_DONE || message->nlmsg_type == NLMSG_ERROR;
}

/* Returns zero for anything but a socket of RDMA netlink. */
static ino_t identify(int socket)
{
	int saved_errno = errno, domain = 0, protocol = 0;
	struct stat status = { 0 };

	getsockopt(socket, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){ sizeof(domain) });
	getsockopt(socket, SOL_SOCKET, SO_PROTOCOL, &protocol, &(socklen_t){ sizeof(protocol) });
	if (domain == AF_NETLINK && protocol == NETLINK_RDMA)
		fstat(socket, &status);
	errno = saved_errno;
	return status.st_ino;
}

bool device_list_note_request(int socket, const struct msghdr *message)
{
	const struct iovec *part = message->msg_iovlen == 1 ? message->msg_iov : NULL;
	struct nlmsghdr *request =
		part ? next_message(part->iov_base, part->iov_len, &(size_t){ 0 }) : NULL;
	ino_t identity = request ? identify(socket) : 0;

	if (!identity)
		return true;
	if (request->nlmsg_type == GET_DEVICES && request->nlmsg_flags & NLM_F_DUMP)
		device_list = (struct device_list){ .is_open = true,
						    .owes_ours = true,
						    .socket = socket,
						    .identity = identity,
						    .sequence = request->nlmsg_seq,
						    .port = request->nlmsg_pid };

	/* The kernel's answer would lead librdmacm past stpd's node, to the kernel's own. */
	if (request->nlmsg_type != GET_NODE || chosen_kernel_device() ||
	    !has_text(request, RDMA_NLDEV_ATTR_CHARDEV_TYPE, "rdma_cm"))
		return true;
	(void)recv(socket, NULL, 0, MSG_DONTWAIT);
	errno = EOPNOTSUPP;
	return false;
}

static void add_attribute(struct description *description, u16 type, const void *value, u16 size)
{
	struct nlattr *attribute = (void *)((char *)description + description->header.nlmsg_len);

	*attribute = (struct nlattr){ NLA_HDRLEN + size, type };
	memcpy(attribute + 1, value, size);
	description->header.nlmsg_len += NLA_ALIGN(attribute->nla_len);
}

static bool read_node_guid(u64 *guid)
{
	char text[sizeof("0123:4567:89ab:cdef")] = "";
	int fd = open("/sys/class/infiniband/" STP_USER_DEVICE_NAME "/node_guid",
		      O_RDONLY | O_CLOEXEC);
	bool is_read = fd >= 0 && read(fd, text, sizeof(text) - 1) == sizeof(text) - 1;

	if (fd >= 0)
		close(fd);
	*guid = 0;
	for (size_t at = 0; is_read && at < sizeof(text); at += strlen("0123:"))
		*guid = *guid << 16 | strtoul(text + at, NULL, 16);
	return is_read;
}

static bool describe_user_device(struct description *description)
{
	u64 guid;

	if (!read_node_guid(&guid))
		return false;
	description->header.nlmsg_len = NLMSG_HDRLEN;
	add_attribute(description, RDMA_NLDEV_ATTR_DEV_INDEX, &(u32){ USER_DEVICE_INDEX },
		      sizeof(u32));
	add_attribute(description, RDMA_NLDEV_ATTR_DEV_NAME, STP_USER_DEVICE_NAME,
		      sizeof(STP_USER_DEVICE_NAME));
	add_attribute(description, RDMA_NLDEV_ATTR_PORT_INDEX, &(u32){ 1 }, sizeof(u32));
	add_attribute(description, RDMA_NLDEV_ATTR_NODE_GUID, &guid, sizeof(guid));
	add_attribute(description, RDMA_NLDEV_ATTR_DEV_NODE_TYPE, &(u8){ NODE_TYPE_CA },
		      sizeof(u8));
	return true;
}

static bool search_list(int socket, void *datagram, const char *device,
			struct description *description)
{
	ssize_t size;

	while ((size = TEMP_FAILURE_RETRY(recv(socket, datagram, LARGEST_DATAGRAM, 0))) > 0) {
		struct nlmsghdr *message;
		size_t offset = 0;

		while ((message = next_message(datagram, size, &offset))) {
			if (ends_list(message))
				return false;
			if (describes(message, device) &&
			    message->nlmsg_len <= sizeof(*description))
				return memcpy(description, message, message->nlmsg_len);
		}
	}
	return false;
}

/* The kernel sends one device at a time, so finding ours ahead of its turn takes a second list. */
static bool describe_kernel_device(struct description *description, const char *device)
{
	const struct nlmsghdr request = { .nlmsg_len = sizeof(request),
					  .nlmsg_type = GET_DEVICES,
					  .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP };
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_RDMA);
	void *datagram;
	bool found;

	if (fd < 0)
		return false;
	datagram = malloc(LARGEST_DATAGRAM);
	found = datagram && send(fd, &request, sizeof(request), 0) > 0 &&
		search_list(fd, datagram, device, description);
	free(datagram);
	close(fd);
	return found;
}

/* Returns what recvmsg() would, or zero if our device is not there. */
static ssize_t deliver_ours(struct msghdr *message, int flags)
{
	const struct sockaddr_nl kernel = { .nl_family = AF_NETLINK };
	const char *device = chosen_kernel_device();
	struct description ours = { 0 };
	size_t size;

	if (!(device ? describe_kernel_device(&ours, device) : describe_user_device(&ours)))
		return 0;
	ours.header = (struct nlmsghdr){ ours.header.nlmsg_len, GET_DEVICES, NLM_F_MULTI,
					 device_list.sequence, device_list.port };
	size = stp_min(ours.header.nlmsg_len, message->msg_iov->iov_len);
	if (size)
		memcpy(message->msg_iov->iov_base, &ours, size);
	if (message->msg_name) {
		memcpy(message->msg_name, &kernel, stp_min(message->msg_namelen, sizeof(kernel)));
		message->msg_namelen = sizeof(kernel);
	}
	message->msg_controllen = 0;
	message->msg_flags = size < ours.header.nlmsg_len ? MSG_TRUNC : 0;
	return (ssize_t)(flags & MSG_TRUNC ? ours.header.nlmsg_len : size);
}

/* Ours has been listed, so whatever has its name is blanked. Returns whether the list has ended. */
static bool edit_datagram(void *datagram, size_t size)
{
	const char *device = chosen_kernel_device();
	struct nlmsghdr *message;
	size_t offset = 0;

	while ((message = next_message(datagram, size, &offset))) {
		if (ends_list(message))
			return true;
		if (describes(message, device ? device : STP_USER_DEVICE_NAME))
			message->nlmsg_type = NLMSG_NOOP;
	}
	return false;
}

ssize_t device_list_receive(int socket, struct msghdr *message, int flags)
{
	int saved_errno = errno;
	ssize_t size = 0;

	/* The program may have given the list up, and the descriptor may be another file's by now.
	 */
	if (socket == device_list.socket && identify(socket) != device_list.identity)
		device_list.is_open = false;
	if (socket != device_list.socket || !device_list.is_open || message->msg_iovlen != 1)
		return NEXT(recvmsg)(socket, message, flags);

	if (device_list.owes_ours)
		size = deliver_ours(message, flags);
	device_list.owes_ours = size && flags & MSG_PEEK;
	errno = saved_errno;
	if (size)
		return size;
	size = NEXT(recvmsg)(socket, message, flags);
	if (size > 0 &&
	    edit_datagram(message->msg_iov->iov_base,
			  stp_min((size_t)size, message->msg_iov->iov_len)) &&
	    !(flags & MSG_PEEK))
		device_list.is_open = false;
	return size;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "netlink.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "connection.h"
#include "hook.h"
#include "kernel_files.h"
#include "libstp/os/cancel.h"
#include "libstp/os/shm.h"

#define GET_DEVICES RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET)
#define GET_NODE    RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET_CHARDEV)

#define LARGEST_DATAGRAM 32768

__thread struct netlink_answer netlink_answer;

int netlink_stand_in(int domain, int type, int protocol)
{
	if (domain != AF_NETLINK || protocol != NETLINK_RDMA || errno != EPROTONOSUPPORT)
		return -1;
	return NEXT(socket)(domain, type, NETLINK_ROUTE);
}

/* Returns the message at `*offset` and moves past it, or NULL if no whole one is there. */
static struct nlmsghdr *next_message(const void *datagram, size_t size, size_t *offset)
{
	struct nlmsghdr *message = (struct nlmsghdr *)((char *)datagram + *offset);

	if (*offset + NLMSG_HDRLEN > size || message->nlmsg_len < NLMSG_HDRLEN ||
	    message->nlmsg_len > size - *offset)
		return NULL;
	*offset += NLMSG_ALIGN(message->nlmsg_len);
	return message;
}

/* Returns "" if the message has no such string. */
static const char *text_in(const struct nlmsghdr *message, u16 type)
{
	for (size_t offset = NLMSG_HDRLEN; offset + NLA_HDRLEN < message->nlmsg_len;) {
		const struct nlattr *attribute = (const void *)((const char *)message + offset);

		if (attribute->nla_type == type &&
		    memchr(attribute + 1, '\0', message->nlmsg_len - offset - NLA_HDRLEN))
			return (const char *)(attribute + 1);
		offset += NLA_ALIGN(stp_max(attribute->nla_len, NLA_HDRLEN));
	}
	return "";
}

static bool ends_list(const struct nlmsghdr *message)
{
	return message->nlmsg_type == NLMSG_DONE || message->nlmsg_type == NLMSG_ERROR;
}

/* Returns the message that is about the device, or NULL. */
static const struct nlmsghdr *find_device(const void *messages, size_t size, const char *device)
{
	const struct nlmsghdr *message;
	size_t offset = 0;

	while ((message = next_message(messages, size, &offset)) && !ends_list(message)) {
		if (!strcmp(text_in(message, RDMA_NLDEV_ATTR_DEV_NAME), device))
			return message;
	}
	return NULL;
}

static void forget_answer(void)
{
	free(netlink_answer.messages);
	netlink_answer = (struct netlink_answer){ 0 };
}

/* Takes the kernel's next datagram, or its only one, out of the way. */
static void discard_kernel_answer(int socket)
{
	(void)NEXT(recv)(socket, NULL, 0, MSG_DONTWAIT);
}

static void ask_daemon(const struct stp_netlink_request *asked)
{
	struct stp_request request = { .type = STP_REQUEST_NETLINK, .netlink = *asked };
	struct netlink_answer *answer = &netlink_answer;
	struct stp_reply reply;
	int fd = connection_fetch(&request, &reply);

	if (fd < 0)
		return;
	answer->kernel_follows = reply.kernel_follows;
	answer->size = stp_shm_size(fd);
	answer->messages = malloc(answer->size);
	if (answer->messages &&
	    pread(fd, answer->messages, answer->size, 0) != (ssize_t)answer->size)
		forget_answer();
	close(fd);
}

/* Leaves the device's description at the start of `datagram`. */
static bool search_list(int socket, struct nlmsghdr *datagram, const char *device)
{
	ssize_t size;

	while ((size = TEMP_FAILURE_RETRY(NEXT(recv)(socket, datagram, LARGEST_DATAGRAM, 0))) > 0) {
		const struct nlmsghdr *message = find_device(datagram, size, device);
		size_t offset = 0;

		if (message)
			return memmove(datagram, message, message->nlmsg_len);
		while ((message = next_message(datagram, size, &offset))) {
			if (ends_list(message))
				return false;
		}
	}
	return false;
}

/* The kernel sends one device at a time, so finding ours ahead of its turn takes a second list. */
static void ask_kernel(const struct nlmsghdr *asked, u32 port, const char *device)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_RDMA);
	struct nlmsghdr *ours;

	if (fd < 0)
		return;
	ours = malloc(LARGEST_DATAGRAM);
	if (ours && NEXT(send)(fd, asked, asked->nlmsg_len, 0) > 0 &&
	    search_list(fd, ours, device)) {
		ours->nlmsg_pid = port;
		netlink_answer = (struct netlink_answer){ (u8 *)ours, ours->nlmsg_len,
							  .kernel_follows = true };
	} else {
		free(ours);
	}
	close(fd);
}

static void prepare_answer(int socket, const struct stp_netlink_request *request)
{
	STP_NO_CANCEL;
	const struct nlmsghdr *header = &request->header;
	const char *device = chosen_kernel_device();

	forget_answer();
	if (!device)
		ask_daemon(request);
	else if (header->nlmsg_type == GET_DEVICES && header->nlmsg_flags & NLM_F_DUMP)
		ask_kernel(header, request->port, device);
	netlink_answer.socket = socket;
	netlink_answer.identity = stp_file_id(socket).inode;
}

/* Returns -1 for a socket of another family. */
static int protocol_of(int socket, struct sockaddr_nl *own)
{
	int protocol = -1;

	if (!getsockname(socket, (struct sockaddr *)own, &(socklen_t){ sizeof(*own) }) &&
	    own->nl_family == AF_NETLINK)
		getsockopt(socket, SOL_SOCKET, SO_PROTOCOL, &protocol,
			   &(socklen_t){ sizeof(protocol) });
	return protocol;
}

/* Cuts a longer message short. */
static void gather(struct stp_netlink_request *request, const struct iovec *parts, size_t num_parts)
{
	const size_t start = offsetof(struct stp_netlink_request, header);
	size_t end = start;

	for (size_t i = 0; i < num_parts; i++) {
		size_t size = stp_min(parts[i].iov_len, sizeof(*request) - end);

		if (size)
			memcpy((u8 *)request + end, parts[i].iov_base, size);
		end += size;
	}
	request->header.nlmsg_len = stp_min(request->header.nlmsg_len, end - start);
}

bool netlink_note_request(int socket, const struct iovec *parts, size_t num_parts)
{
	struct sockaddr_nl own = { 0 };
	int saved_errno = errno, protocol = protocol_of(socket, &own);
	struct stp_netlink_request request = { .port = own.nl_pid,
					       .beside_kernel = protocol == NETLINK_RDMA };

	errno = saved_errno;
	if (protocol != NETLINK_RDMA && protocol != NETLINK_ROUTE)
		return true;
	gather(&request, parts, num_parts);
	/* The kernel's answer would lead librdmacm past stpd's node, to the kernel's own. */
	if (!chosen_kernel_device() &&
	    !strcmp(text_in(&request.header, RDMA_NLDEV_ATTR_CHARDEV_TYPE), "rdma_cm")) {
		discard_kernel_answer(socket);
		errno = EOPNOTSUPP;
		return false;
	}
	/* The kernel refuses to name a node of ours, and libibverbs then finds it in sysfs. */
	if (request.header.nlmsg_type != GET_NODE)
		prepare_answer(socket, &request);
	errno = saved_errno;
	return true;
}

/* Returns what recvmsg() would. */
static ssize_t deliver(const struct nlmsghdr *ours, struct msghdr *message, int flags)
{
	const struct sockaddr_nl kernel = { .nl_family = AF_NETLINK };
	size_t size = stp_min(ours->nlmsg_len, message->msg_iov->iov_len);

	if (size)
		memcpy(message->msg_iov->iov_base, ours, size);
	if (message->msg_name) {
		memcpy(message->msg_name, &kernel, stp_min(message->msg_namelen, sizeof(kernel)));
		message->msg_namelen = sizeof(kernel);
	}
	message->msg_controllen = 0;
	message->msg_flags = size < ours->nlmsg_len ? MSG_TRUNC : 0;
	return (ssize_t)(flags & MSG_TRUNC ? ours->nlmsg_len : size);
}

/* Blanks whatever has a name that has been listed. Returns whether the list has ended. */
static bool edit_datagram(void *datagram, size_t size)
{
	struct nlmsghdr *message;
	size_t offset = 0;

	while ((message = next_message(datagram, size, &offset))) {
		if (ends_list(message))
			return true;
		if (find_device(netlink_answer.messages, netlink_answer.size,
				text_in(message, RDMA_NLDEV_ATTR_DEV_NAME)))
			message->nlmsg_type = NLMSG_NOOP;
	}
	return false;
}

static ssize_t receive_from_kernel(int socket, struct msghdr *message, int flags)
{
	ssize_t size = NEXT(recvmsg)(socket, message, flags);

	if (size > 0 &&
	    edit_datagram(message->msg_iov->iov_base,
			  stp_min((size_t)size, message->msg_iov->iov_len)) &&
	    !(flags & MSG_PEEK))
		forget_answer();
	return size;
}

ssize_t netlink_receive(int socket, struct msghdr *message, int flags)
{
	struct netlink_answer *answer = &netlink_answer;
	size_t next = answer->delivered;
	const struct nlmsghdr *ours;
	int saved_errno = errno;
	ssize_t size;

	/* The program may have given it up, and the descriptor may be another file's by now. */
	if (stp_file_id(socket).inode != answer->identity)
		forget_answer();
	if (!answer->messages || message->msg_iovlen != 1)
		return NEXT(recvmsg)(socket, message, flags);

	ours = next_message(answer->messages, answer->size, &next);
	if (!ours)
		return receive_from_kernel(socket, message, flags);
	size = deliver(ours, message, flags);
	if (!(flags & MSG_PEEK))
		answer->delivered = next;
	/* Until now the kernel's refusal has kept the socket readable. */
	if (answer->delivered >= answer->size && !answer->kernel_follows) {
		forget_answer();
		discard_kernel_answer(socket);
	}
	errno = saved_errno;
	return size;
}

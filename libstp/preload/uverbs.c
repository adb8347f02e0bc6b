// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The one uverbs command that libibverbs sends to the kernel without asking the provider. */
#include <errno.h>
#include <rdma/ib_user_verbs.h>
#include <stdint.h>
#include <string.h>

#include "nodes.h"
#include "waits.h"

#define WORD_SIZE 4

static int create_comp_channel(int fd, const void *body, size_t size, size_t response_size)
{
	struct ib_uverbs_create_comp_channel command;
	struct ib_uverbs_create_comp_channel_resp response;
	int channel;

	if (size < sizeof(command) || response_size < sizeof(response))
		return -ENOSPC;
	memcpy(&command, body, sizeof(command));
	if (!command.response)
		return -EFAULT;
	channel = waits_open_channel(fd);
	if (channel < 0)
		return channel;
	response.fd = channel;
	memcpy((void *)(uintptr_t)command.response, &response, sizeof(response));
	return 0;
}

ssize_t uverbs_write(int fd, const void *buffer, size_t size)
{
	struct ib_uverbs_cmd_hdr header;
	int error;

	if (size < sizeof(header))
		return -EINVAL;
	memcpy(&header, buffer, sizeof(header));
	if (header.command != IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL)
		return -EOPNOTSUPP;
	if ((size_t)header.in_words * WORD_SIZE != size)
		return -EINVAL;
	error = create_comp_channel(fd, (const char *)buffer + sizeof(header),
				    size - sizeof(header), (size_t)header.out_words * WORD_SIZE);
	return error ? error : (ssize_t)size;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Carries MADs to stpd, which writes the answers into the descriptor's pipe. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "connection.h"
#include "kernel_files.h"
#include "libstp/os/cancel.h"
#include "libstp/os/private_fds.h"
#include "nodes.h"

/* A place in the list is never freed, and is used again once its file has been closed. */
struct kept_writer {
	struct kept_writer *next;
	int fd;
	u32 device_number;
};

static struct kept_writer *writers;

static bool has_no_reader(const struct kept_writer *kept)
{
	return !stp_fd_is_registered(kept->fd) ||
	       poll(&(struct pollfd){ .fd = kept->fd }, 1, 0) > 0;
}

static void keep_writer(int writer, u32 device_number)
{
	struct kept_writer *spare = malloc(sizeof(*spare)), *kept;
	bool locked = stp_private_fds_lock();

	for (kept = writers; kept && !has_no_reader(kept); kept = kept->next)
		;
	if (!kept && spare) {
		*spare = (struct kept_writer){ .next = writers, .fd = -1 };
		stp_store_release(&writers, spare);
		kept = spare;
		spare = NULL;
	}
	if (kept) {
		stp_private_fd_close(&kept->fd);
		kept->device_number = device_number;
		(void)stp_private_fd_copy(&kept->fd, writer);
	}
	stp_private_fds_unlock(locked);
	free(spare);
}

static int hand_over(int writer, u32 device_number)
{
	struct stp_request request = { .type = STP_REQUEST_UMAD_OPEN };
	const char *kernel_device = chosen_kernel_device();
	struct stp_reply reply;

	if (kernel_device)
		(void)snprintf(request.kernel_device, sizeof(request.kernel_device), "%s",
			       kernel_device);
	else
		request.device_number = device_number;
	return connection_call(&request, &(struct stp_fds){ 1, { writer } }, &reply);
}

/* A copy of the writing end is kept for the next stpd. */
int umad_node_open(const char *path, int writer)
{
	u32 number = stp_number_in(path);
	u32 device_number = number < STP_MAX_NETDEVS ? number : STP_UMAD_BESIDE_KERNEL - number;
	int error = hand_over(writer, device_number);

	if (!error)
		keep_writer(writer, device_number);
	return error;
}

/* The file was opened under an stpd that has died. */
static bool open_again(int fd)
{
	STP_NO_CANCEL;

	for (struct kept_writer *kept = stp_load_acquire(&writers); kept; kept = kept->next) {
		if (stp_fd_is_file(kept->fd, stp_file_id(fd))) {
			int error = hand_over(kept->fd, kept->device_number);

			return !error || error == -EEXIST;
		}
	}
	return false;
}

ssize_t umad_node_write(int fd, const void *buffer, size_t size)
{
	struct stp_request request = { .type = STP_REQUEST_UMAD };
	struct stp_reply reply;
	int error;

	if (size < sizeof(request.umad.header) || size > sizeof(request.umad))
		return -EINVAL;
	memcpy(&request.umad, buffer, size);
	request.umad.header.length = size;
	error = connection_call(&request, &(struct stp_fds){ 1, { fd } }, &reply);
	if (error == -ENODEV && open_again(fd))
		error = connection_call(&request, &(struct stp_fds){ 1, { fd } }, &reply);
	return error ? error : (ssize_t)size;
}

/*
 * An answer names the agent that asked, so an agent needs no state. Tools register the subnet
 * classes whether or not they use them; only an agent that would serve requests is refused.
 */
static int register_agent(struct ib_user_mad_reg_req *agent)
{
	if (!agent)
		return -EFAULT;
	if (agent->qpn > STP_GSI_QPN)
		return -EINVAL;
	for (size_t i = 0; i < IB_USER_MAD_LONGS_PER_METHOD_MASK; i++) {
		if (agent->method_mask[i])
			return -EOPNOTSUPP;
	}
	agent->id = agent->mgmt_class;
	return 0;
}

int umad_node_ioctl(unsigned int request, void *argument)
{
	switch (request) {
	case IB_USER_MAD_REGISTER_AGENT:
		return register_agent(argument);
	case IB_USER_MAD_UNREGISTER_AGENT:
	case IB_USER_MAD_ENABLE_PKEY:
		return 0;
	default:
		return -ENOTTY;
	}
}

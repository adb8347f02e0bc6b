// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "nodes.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "hook.h"

static const struct {
	unsigned int major, minor;
	int (*open)(int writer); /* NULL if an open file has no state */
	ssize_t (*write)(int fd, const void *buffer, size_t size);
} nodes[STP_NUM_NODES] = {
	[STP_NODE_UVERBS] = { STP_UVERBS_MAJOR, STP_UVERBS_MINOR, NULL, uverbs_write },
	[STP_NODE_RDMA_CM] = { STP_RDMA_CM_MAJOR, STP_RDMA_CM_MINOR, rdma_cm_open, rdma_cm_write },
};

dev_t node_device(mode_t mode)
{
	enum stp_node node = stp_node_of_mode(mode);

	return node == STP_NUM_NODES ? 0 : makedev(nodes[node].major, nodes[node].minor);
}

/* Keeps errno. */
static enum stp_node identify(int directory, const char *path)
{
	int saved_errno = errno;
	struct stat status;
	int failed = NEXT(fstatat)(directory, path, &status, AT_EMPTY_PATH);

	errno = saved_errno;
	return failed ? STP_NUM_NODES : stp_node_of_mode(status.st_mode);
}

int node_open(int directory, const char *path, int flags)
{
	enum stp_node node = errno == ENXIO ? identify(directory, path) : STP_NUM_NODES;
	int ends[2], error;

	if (node == STP_NUM_NODES || pipe2(ends, flags & (O_CLOEXEC | O_NONBLOCK)))
		return -1;
	error = fchmod(ends[0], stp_node_permissions(node)) ? -errno : 0;
	if (!error && nodes[node].open)
		error = nodes[node].open(ends[1]);
	close(ends[1]);
	if (!error)
		return ends[0];
	close(ends[0]);
	errno = -error;
	return -1;
}

ssize_t node_write(int fd, const void *buffer, size_t size)
{
	enum stp_node node = errno == EBADF ? identify(fd, "") : STP_NUM_NODES;
	ssize_t result;

	if (node == STP_NUM_NODES)
		return -1;
	result = buffer ? nodes[node].write(fd, buffer, size) : -EFAULT;
	if (result >= 0)
		return result;
	errno = (int)-result;
	return -1;
}

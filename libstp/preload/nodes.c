// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "nodes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "connection.h"
#include "hook.h"
#include "kernel_files.h"
#include "libstp/os/cancel.h"
#include "libstp/os/random.h"

static const struct {
	unsigned int major, minor;
} nodes[STP_NUM_NODES] = {
	[STP_NODE_UVERBS] = { STP_UVERBS_MAJOR, STP_UVERBS_MINOR },
	[STP_NODE_RDMA_CM] = { STP_RDMA_CM_MAJOR, STP_RDMA_CM_MINOR },
	[STP_NODE_UMAD] = { STP_UMAD_MAJOR, STP_UMAD_MINOR },
};

dev_t node_device(mode_t mode)
{
	enum stp_node node = stp_node_of_mode(mode);

	return node == STP_NUM_NODES ? 0 : makedev(nodes[node].major, nodes[node].minor);
}

/* It is zero if there is no such file. Keeps errno. */
static struct stat status_of(int directory, const char *path)
{
	int saved_errno = errno;
	struct stat status;
	int failed = NEXT(fstatat)(directory, path, &status, AT_EMPTY_PATH);

	errno = saved_errno;
	return failed ? (struct stat){} : status;
}

static enum stp_node identify(int directory, const char *path)
{
	return stp_node_of_mode(status_of(directory, path).st_mode);
}

static int open_fifo_in(const char *folder, int ends[2], int flags)
{
	char path[TREE_PATH_SIZE + sizeof("/stp-fifo-4294967295")];
	u32 number = 0;
	int error = 0;

	(void)stp_random_fill(&number, sizeof(number));
	(void)snprintf(path, sizeof(path), "%s/stp-fifo-%u", folder, number);
	if (mkfifo(path, S_IRUSR | S_IWUSR))
		return -errno;
	ends[0] = NEXT(openat)(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | flags);
	ends[1] = ends[0] < 0 ? -1 : NEXT(openat)(AT_FDCWD, path, O_WRONLY | flags);
	if (ends[1] < 0)
		error = stp_close_failed(ends[0]);
	else
		fcntl(ends[0], F_SETFL, flags);
	unlink(path);
	return error;
}

static int mark(const int ends[2], enum stp_node node)
{
	int error = fchmod(ends[0], stp_node_permissions(node)) ? stp_close_failed(ends[0]) : 0;

	if (error)
		close(ends[1]);
	return error;
}

/* In gVisor, only a pipe that has had a name can be given a mode. */
static int make_marked_pipe(int ends[2], enum stp_node node, int flags)
{
	char tree[TREE_PATH_SIZE];
	int error = pipe2(ends, flags) ? -errno : mark(ends, node);

	if (error != -EPERM || !connection_tree(tree))
		return error;
	error = open_fifo_in(tree, ends, flags);
	if (error)
		error = open_fifo_in(P_tmpdir, ends, flags);
	return error ? error : mark(ends, node);
}

static int open_pipe(enum stp_node node, const char *path, int flags)
{
	STP_NO_CANCEL;
	int ends[2], error = make_marked_pipe(ends, node, flags & (O_CLOEXEC | O_NONBLOCK));

	if (error) {
		errno = -error;
		return -1;
	}
	if (node == STP_NODE_UMAD)
		error = umad_node_open(path, ends[1]);
	else if (node == STP_NODE_RDMA_CM)
		error = rdma_cm_node_open(ends[1]);
	close(ends[1]);
	if (!error) {
		ends[0] = stp_fd_avoid_stdio(ends[0]);
		rdma_cm_node_forget(ends[0]);
		return ends[0];
	}
	close(ends[0]);
	errno = -error;
	return -1;
}

int node_open(int directory, const char *path, int flags)
{
	enum stp_node node = errno == ENXIO ? identify(directory, path) : STP_NUM_NODES;

	if (errno == EWOULDBLOCK &&
	    status_of(directory, path).st_mode == (S_IFREG | STP_COUNTER_FILE_MODE))
		return NEXT(openat)(directory, path, flags & ~O_NONBLOCK, 0);
	return node == STP_NUM_NODES ? -1 : open_pipe(node, path, flags);
}

ssize_t node_write(int fd, const void *buffer, size_t size)
{
	struct stat status = { .st_ino = rdma_cm_node_recall(fd) };
	enum stp_node node = STP_NODE_RDMA_CM;
	ssize_t result;

	if (errno != EBADF)
		return -1;
	if (!status.st_ino) {
		status = status_of(fd, "");
		node = stp_node_of_mode(status.st_mode);
	}
	if (node == STP_NUM_NODES)
		return -1;
	if (!buffer)
		result = -EFAULT;
	else if (node == STP_NODE_RDMA_CM)
		result = rdma_cm_node_write(fd, status.st_ino, buffer, size);
	else
		result = (node == STP_NODE_UMAD ? umad_node_write : uverbs_write)(fd, buffer, size);
	if (result >= 0)
		return result;
	errno = (int)-result;
	return -1;
}

int node_ioctl(int fd, unsigned int request, void *argument)
{
	int error;

	if (errno != ENOTTY || _IOC_TYPE(request) != RDMA_IOCTL_MAGIC ||
	    identify(fd, "") != STP_NODE_UMAD)
		return -1;
	error = umad_node_ioctl(request, argument);
	errno = -error;
	return error ? -1 : 0;
}

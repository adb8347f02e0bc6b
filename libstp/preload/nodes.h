/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The device files. A descriptor says by its own mode which node it is (libstp/control/nodes.h),
 * so there is no table to keep right across dup(), close(), fork() and threads. It is the reading
 * end of a pipe: the kernel answers ioctl() with ENOTTY, and write() with EBADF, which is the cue
 * to serve it here. So a call that succeeds on another file is never looked at.
 */
#ifndef STP_PRELOAD_NODES_H
#define STP_PRELOAD_NODES_H

#include <sys/types.h>

#include "libstp/control/nodes.h"

/* These three follow a libc call that failed. They redo it on a node, or return -1 and keep errno.
 */
int node_open(int directory, const char *path, int flags);
ssize_t node_write(int fd, const void *buffer, size_t size);
int node_ioctl(int fd, unsigned int request, void *argument);

/* Returns the device number of the node that has this mode, or zero. */
dev_t node_device(mode_t mode);

#define NODE_MODE (S_IFCHR | DEFFILEMODE)

/* Each node's commands. They return the bytes taken, or a negative errno. */
ssize_t uverbs_write(int fd, const void *buffer, size_t size);
ssize_t rdma_cm_node_write(int fd, ino_t inode, const void *buffer, size_t size);
ssize_t umad_node_write(int fd, const void *buffer, size_t size);

/* The inode of the channel that `fd` was at its last command, if that is still open; or zero. */
ino_t rdma_cm_node_recall(int fd);
void rdma_cm_node_forget(int fd);

/* These return 0 or a negative errno. */
int rdma_cm_node_open(int writer);
int umad_node_open(const char *path, int writer);
int umad_node_ioctl(unsigned int request, void *argument);

#endif

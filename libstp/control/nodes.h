/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The files in /dev/infiniband. An ordinary user cannot make a character device, so stpd makes a
 * socket file, which open() refuses with ENXIO, and the preload then opens a pipe in its place.
 * Both carry a mode that no other socket or pipe has a use for, and which names the node.
 */
#ifndef STP_CONTROL_NODES_H
#define STP_CONTROL_NODES_H

#include <sys/stat.h>

#define STP_UVERBS_MAJOR  231
#define STP_UVERBS_MINOR  192
#define STP_RDMA_CM_MAJOR 10
#define STP_RDMA_CM_MINOR 58
#define STP_UMAD_MAJOR	  231
#define STP_UMAD_MINOR	  0

/*
 * Our nodes have the numbers of their devices, unless the kernel has RDMA and so uses those. Then
 * uverbs counts up from the one and umad down from the other, the last that libibumad looks at.
 */
#define STP_UVERBS_BESIDE_KERNEL 8192
#define STP_UMAD_BESIDE_KERNEL	 63

/* In the tree, outside its public folders: what stands in for the umad file of a kernel device. */
#define STP_KERNEL_UMAD_NODE "umad"

enum stp_node {
	STP_NODE_UVERBS,
	STP_NODE_RDMA_CM,
	STP_NODE_UMAD,
	STP_NUM_NODES /* also stands for any other file */
};

/* A guest may open them too. The bits for execution spell the node's number. */
#define STP_NODE_MARK (S_ISVTX | DEFFILEMODE)

/* Marks a counter in sysfs, whose open() must wait for stpd even under O_NONBLOCK. */
#define STP_COUNTER_FILE_MODE (S_ISVTX | S_IRUSR | S_IRGRP | S_IROTH)

static inline mode_t stp_node_permissions(enum stp_node node)
{
	return STP_NODE_MARK | (node & 1 ? S_IXOTH : 0) | (node & 2 ? S_IXGRP : 0);
}

static inline enum stp_node stp_node_of_mode(mode_t mode)
{
	enum stp_node node = (mode & S_IXOTH ? 1 : 0) | (mode & S_IXGRP ? 2 : 0);

	return (mode & ALLPERMS) == stp_node_permissions(node) && (S_ISSOCK(mode) || S_ISFIFO(mode))
		       ? node
		       : STP_NUM_NODES;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The open device files whose state stpd keeps. The program has the reading end of a pipe and stpd
 * the writing end, so the kernel follows dup(), fork() and exit for us. A byte in the pipe makes
 * the file readable. Each request about a file brings a reading end, which says which it is.
 */
#ifndef STPD_DEVICE_FILES_H
#define STPD_DEVICE_FILES_H

#include <sys/types.h>

#include "libstp/control/nodes.h"
#include "utils/stpd/base/loop.h"
#include "instance.h"

struct file {
	ino_t inode;
	enum stp_node node;
	struct watch writer;
	struct instance *instance;
	struct stp_list link;
	void (*closed)(struct file *file); /* must call file_release() */
};

/* The caller sets `node` and `closed`. Takes over `writer` if it returns 0. */
int file_open(struct file *file, int writer, const struct stp_netdevs *netdevs);
void file_release(struct file *file);

/* Returns NULL unless `reader` is an open file of this node. */
struct file *file_find(int reader, enum stp_node node);

void file_set_readable(struct file *file);

/* Closes the files that their programs have closed and the loop has not yet reached. */
void files_catch_up(void);

#endif

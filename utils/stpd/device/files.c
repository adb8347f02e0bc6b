// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <search.h>
#include <unistd.h>

static struct stp_list files = { &files, &files };
static void *by_inode;

static int compare_inodes(const void *a, const void *b)
{
	ino_t left = ((const struct file *)a)->inode, right = ((const struct file *)b)->inode;

	return (left > right) - (left < right);
}

static void writer_ready(struct watch *watch)
{
	struct file *file = stp_container_of(watch, struct file, writer);

	file->closed(file);
}

static int enrol(struct file *file)
{
	struct file **entry = tsearch(file, &by_inode, compare_inodes);
	int error;

	if (!entry || *entry != file)
		return entry ? -EEXIST : -ENOMEM;

	/* A pipe with no reader is in error, which epoll always reports. */
	error = watch_start(&file->writer, 0);
	if (error)
		tdelete(file, &by_inode, compare_inodes);
	else
		stp_list_append(&files, &file->link);
	return error;
}

int file_open(struct file *file, int writer, const struct stp_netdevs *netdevs)
{
	struct stat status;
	int error;

	if (fstat(writer, &status) || !S_ISFIFO(status.st_mode) ||
	    fcntl(writer, F_SETFL, O_NONBLOCK))
		return -EINVAL;
	file->inode = status.st_ino;
	file->writer = (struct watch){ writer, writer_ready };
	error = instance_get(netdevs, &file->instance);
	if (error)
		return error;
	error = enrol(file);
	if (error)
		instance_put(file->instance);
	return error;
}

void file_release(struct file *file)
{
	tdelete(file, &by_inode, compare_inodes);
	stp_list_remove(&file->link);
	watch_stop(&file->writer);
	close(file->writer.fd);
	instance_put(file->instance);
}

struct file *file_find(int reader, enum stp_node node)
{
	struct stat status;
	struct file **entry;

	if (fstat(reader, &status) || !S_ISFIFO(status.st_mode))
		return NULL;
	entry = tfind(&(struct file){ .inode = status.st_ino }, &by_inode, compare_inodes);
	return entry && (*entry)->node == node ? *entry : NULL;
}

void file_set_readable(struct file *file)
{
	(void)!write(file->writer.fd, "", 1);
}

void files_catch_up(void)
{
	struct file *file, *following;

	stp_list_for_each_safe(file, following, &files, link) {
		if (poll(&(struct pollfd){ .fd = file->writer.fd }, 1, 0) > 0)
			file->closed(file);
	}
}

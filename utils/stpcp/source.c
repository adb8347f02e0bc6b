// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "source.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Some files of /proc have no end. */
#define LONGEST_COPY (64L << 20)

/* A size of zero proves nothing, and some files that have it give each byte only once. */
static bool ends_at(int fd, off_t size)
{
	char bytes[2];

	return size && pread(fd, bytes, sizeof(bytes), size - 1) == 1;
}

static const char *copy_to_memory(struct source *source)
{
	char bytes[1 << 16];
	ssize_t size;

	source->length = 0;
	source->contents = memfd_create("stpcp", MFD_CLOEXEC);
	if (source->contents < 0)
		return strerror(errno);
	while ((size = read(source->fd, bytes, sizeof(bytes))) > 0) {
		source->length += size;
		if (source->length > LONGEST_COPY)
			return "its size is not its length, and it is over 64 MiB long";
		if (write(source->contents, bytes, size) != size)
			return "there is no room for it in memory";
	}
	return size ? strerror(errno) : NULL;
}

const char *source_open(struct source *source, const char *path)
{
	source->fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	source->contents = source->fd;
	if (source->fd < 0 || fstat(source->fd, &source->status))
		return strerror(errno);
	if (!S_ISREG(source->status.st_mode))
		return "it is not a regular file";
	source->length = source->status.st_size;
	return ends_at(source->fd, source->length) ? NULL : copy_to_memory(source);
}

void source_close(struct source *source)
{
	if (source->contents >= 0 && source->contents != source->fd)
		close(source->contents);
	if (source->fd >= 0)
		close(source->fd);
}

/* The time of the last change of status, unlike that of modification, cannot be put back. */
bool source_is_unchanged(const struct source *source)
{
	const struct stat *before = &source->status;
	struct stat now;

	return !fstat(source->fd, &now) && now.st_size == before->st_size &&
	       !memcmp(&now.st_mtim, &before->st_mtim, sizeof(now.st_mtim)) &&
	       !memcmp(&now.st_ctim, &before->st_ctim, sizeof(now.st_ctim)) &&
	       (source->contents != source->fd || ends_at(source->fd, now.st_size));
}

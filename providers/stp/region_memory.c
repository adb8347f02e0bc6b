// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "region_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libstp/os/file_limit.h"
#include "libstp/os/private_fds.h"
#include "libstp/os/shm.h"

#define OPEN_FLAGS (O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY | O_NONBLOCK)

/* Every block is allocated now, so that a full disk shows here and not in a later store. */
static int allocate(int directory, int file, off_t size, off_t length)
{
	struct stp_muted_signals muted;
	int error;

	stp_write_signals_mute(&muted);
	while ((error = posix_fallocate(file, 0, length)) == EINTR)
		;
	stp_write_signals_unmute(&muted, error);
	if (!error && (fsync(file) || fsync(directory)))
		error = errno;
	return error && ftruncate(file, size) ? EIO : error;
}

static int claim(struct stp_region_memory *memory, int directory)
{
	struct stat status;

	if (flock(memory->file, LOCK_EX | LOCK_NB))
		return errno == EWOULDBLOCK ? EBUSY : errno;
	if (fstat(memory->file, &status))
		return errno;
	/* The process that created it has failed, and removed it before we had the lock. */
	if (!status.st_nlink)
		return EBUSY;
	if (!memory->length)
		memory->length = status.st_size;
	if (!S_ISREG(status.st_mode) || !memory->length || memory->length < (size_t)status.st_size)
		return EINVAL;
	return allocate(directory, memory->file, status.st_size, (off_t)memory->length);
}

static int open_in(struct stp_region_memory *memory, int directory, const char *name)
{
	int file =
		memory->length ? openat(directory, name, OPEN_FLAGS | O_CREAT | O_EXCL, 0600) : -1;
	bool is_new = file >= 0;
	int error;

	if (!is_new && (!memory->length || errno == EEXIST))
		file = openat(directory, name, OPEN_FLAGS);
	error = -stp_private_fd(&memory->file, file);
	if (!error)
		error = claim(memory, directory);
	if (error && error != EBUSY && is_new)
		unlinkat(directory, name, 0);
	if (error || !memory->is_the_file)
		return error;
	/* A mapping that outlives us, in a child, must not keep the lock. */
	return -stp_private_fd(&memory->memory, openat(directory, name, OPEN_FLAGS));
}

static int open_file(struct stp_region_memory *memory, const struct stpdv_region_init_attr *attr)
{
	int directory = open(attr->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int error;

	if (directory < 0)
		return errno;
	error = open_in(memory, directory, attr->name);
	close(directory);
	return error;
}

static int create_memory(struct stp_region_memory *memory)
{
	int fd;

	/* Shared memory is not counted when it is mapped, and filling it would end in a kill. */
	if (memory->length / getpagesize() >= (size_t)sysconf(_SC_PHYS_PAGES))
		return ENOMEM;
	fd = stp_shm_create("stp-region", memory->length);
	return fd < 0 ? -fd : -stp_private_fd(&memory->memory, fd);
}

static int load(const struct stp_region_memory *memory)
{
	for (size_t done = 0; done < memory->length;) {
		ssize_t size = pread(memory->file, (char *)memory->bytes + done,
				     memory->length - done, (off_t)done);

		if (size > 0)
			done += size;
		else if (!size || errno != EINTR)
			return size ? errno : EIO;
	}
	return 0;
}

static int map(struct stp_region_memory *memory)
{
	void *bytes =
		mmap(NULL, memory->length, PROT_READ | PROT_WRITE, MAP_SHARED, memory->memory, 0);

	if (bytes == MAP_FAILED)
		return errno;
	memory->bytes = bytes;
	return memory->file >= 0 && !memory->is_the_file ? load(memory) : 0;
}

int stp_region_memory_open(struct stp_region_memory *memory,
			   const struct stpdv_region_init_attr *attr, bool needs_copy)
{
	int error;

	*memory = (struct stp_region_memory){
		.length = attr->length,
		.memory = -1,
		.file = -1,
		.is_the_file = attr->directory && !needs_copy,
	};
	error = attr->directory ? open_file(memory, attr) : 0;
	if (!error && !memory->is_the_file)
		error = create_memory(memory);
	if (!error)
		error = map(memory);
	if (error)
		stp_region_memory_close(memory);
	return error;
}

static bool copy_file(int to, int from, const struct stat *status)
{
	struct stp_muted_signals muted;
	off_t done = 0;
	ssize_t size;

	stp_write_signals_mute(&muted);
	do
		size = TEMP_FAILURE_RETRY(sendfile(to, from, &done, status->st_size - done));
	while (size > 0);
	stp_write_signals_unmute(&muted, size < 0 ? errno : 0);
	(void)!fchown(to, status->st_uid, status->st_gid);
	return !size && !fchmod(to, status->st_mode & ALLPERMS) && !fsync(to);
}

static bool sync_directory(const char *path)
{
	int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	bool is_synced = !fsync(directory);

	close(directory);
	return is_synced;
}

int stp_region_memory_detach(const struct stp_region_memory *memory)
{
	char link[sizeof("/proc/thread-self/fd/-2147483648")], path[PATH_MAX];
	char draft[PATH_MAX + sizeof(".XXXXXX")];
	struct stat status;
	bool is_replaced;
	int copy;

	if (!memory->is_the_file || fstat(memory->file, &status) || !status.st_nlink)
		return 0;
	(void)snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", memory->file);
	if (!realpath(link, path))
		return EIO;
	(void)snprintf(draft, sizeof(draft), "%s.XXXXXX", path);
	copy = mkostemp(draft, O_CLOEXEC);
	if (copy < 0)
		return EIO;
	is_replaced = copy_file(copy, memory->file, &status) && !rename(draft, path);
	close(copy);
	if (!is_replaced)
		unlink(draft);
	strrchr(path, '/')[1] = '\0';
	return is_replaced && sync_directory(path) ? 0 : EIO;
}

void stp_region_memory_close(struct stp_region_memory *memory)
{
	/* A peer keeps its mapping until it next tries it, but need not keep the pages. */
	if (memory->bytes && !memory->is_the_file)
		madvise(memory->bytes, memory->length, MADV_REMOVE);
	if (memory->bytes)
		munmap(memory->bytes, memory->length);
	stp_private_fd_close(&memory->memory);
	stp_private_fd_close(&memory->file);
}

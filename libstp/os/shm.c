// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "libstp/os/shm.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libstp/os/fds.h"
#include "libstp/os/file_limit.h"

static int resize(int fd, size_t size)
{
	struct stp_muted_signals muted;
	int result;

	stp_write_signals_mute(&muted);
	result = ftruncate(fd, (off_t)size);
	stp_write_signals_unmute(&muted, result ? errno : 0);
	return result;
}

static int create(const char *name, size_t size, int seals)
{
	int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0)
		return -errno;
	if (resize(fd, size) || fcntl(fd, F_ADD_SEALS, seals | F_SEAL_SHRINK | F_SEAL_SEAL))
		return stp_close_failed(fd);
	return fd;
}

int stp_shm_create(const char *name, size_t size)
{
	return create(name, size, F_SEAL_GROW);
}

int stp_shm_create_growing(const char *name, size_t size)
{
	return create(name, size, 0);
}

void stp_shm_grow(int fd, size_t size)
{
	(void)resize(fd, stp_file_size_within_limit(size));
}

bool stp_shm_is_sealed(int fd)
{
	int seals = fcntl(fd, F_GET_SEALS);

	return seals >= 0 && (seals & F_SEAL_SHRINK);
}

size_t stp_shm_size(int fd)
{
	struct stat status;

	return fstat(fd, &status) ? 0 : status.st_size;
}

void *stp_shm_map(int fd, size_t size, int protection)
{
	return stp_shm_map_partial(fd, size, size, protection);
}

void *stp_shm_map_partial(int fd, size_t least, size_t size, int protection)
{
	void *memory;

	if (!stp_shm_is_sealed(fd) || stp_shm_size(fd) < least) {
		errno = EINVAL;
		return NULL;
	}
	memory = mmap(NULL, size, protection, MAP_SHARED, fd, 0);
	return memory == MAP_FAILED ? NULL : memory;
}

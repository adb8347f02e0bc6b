// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "libstp/os/shm.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libstp/os/fds.h"

int stp_shm_create(const char *name, size_t size)
{
	int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0)
		return -errno;
	if (ftruncate(fd, (off_t)size) ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		return stp_close_failed(fd);
	return fd;
}

bool stp_shm_is_sealed(int fd)
{
	int seals = fcntl(fd, F_GET_SEALS);

	return seals >= 0 && (seals & F_SEAL_SHRINK);
}

void *stp_shm_map(int fd, size_t size, int protection)
{
	struct stat status;
	void *memory;

	if (!stp_shm_is_sealed(fd) || fstat(fd, &status) || (size_t)status.st_size < size) {
		errno = EINVAL;
		return NULL;
	}
	memory = mmap(NULL, size, protection, MAP_SHARED, fd, 0);
	return memory == MAP_FAILED ? NULL : memory;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "libstp/control/resources.h"

#include <sys/mman.h>

#include "libstp/os/shm.h"

struct stp_resources *stp_resources_map(int page_fd, int protection)
{
	void *tables;

	if (stp_shm_size(page_fd) < STP_RESOURCES_END)
		return NULL;
	tables = mmap(NULL, sizeof(struct stp_resources), protection, MAP_SHARED, page_fd,
		      STP_RESOURCES_OFFSET);
	return tables == MAP_FAILED ? NULL : tables;
}

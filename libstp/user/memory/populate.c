// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "populate.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

int stp_memory_populate(u64 address, u64 length, bool for_writing)
{
	int advice = for_writing ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
	u64 slack = address % (u64)getpagesize();
	void *start = (void *)(uintptr_t)(address - slack);

	if (!length)
		return 0;
	if (length > ~address)
		return -EINVAL;
	if (!madvise(start, length + slack, advice))
		return 0;
	/* Before Linux 5.14 there is no such advice, and only the mapping can be checked. */
	if (errno == EINVAL && madvise(start, 0, advice))
		return msync(start, length + slack, MS_ASYNC) ? -EFAULT : 0;
	return -EFAULT;
}

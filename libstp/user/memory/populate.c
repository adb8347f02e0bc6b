// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "populate.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

/* Linux has it from 5.14, and gVisor does not. */
static bool can_populate(void)
{
	static const char readable = 1;
	uintptr_t address = (uintptr_t)&readable;

	return !madvise((void *)(address - address % getpagesize()), 1, MADV_POPULATE_READ);
}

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
	/* Without that advice, only the mapping can be checked. */
	if (errno == EINVAL && !can_populate())
		return msync(start, length + slack, MS_ASYNC) ? -EFAULT : 0;
	return -EFAULT;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "populate.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE_PRESENT	     (1ULL << 63)
#define PAGE_OF_FILE	     (1ULL << 61)
#define PAGE_WRITE_PROTECTED (1ULL << 57) /* by userfaultfd */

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

/* Not mincore(), which calls all of a file resident if the caller may not write to it. */
bool stp_memory_is_present(int page_map, u64 address, u64 length, bool for_writing)
{
	u64 telling = PAGE_PRESENT | (for_writing ? PAGE_OF_FILE | PAGE_WRITE_PROTECTED : 0);
	u64 page = address / getpagesize(), end = (address + length - 1) / getpagesize() + 1;
	u64 entries[512];

	for (u64 count; page < end; page += count) {
		count = stp_min(end - page, STP_ARRAY_SIZE(entries));
		/* Not pread(), which is a cancellation point. */
		if (syscall(SYS_pread64, page_map, entries, count * sizeof(*entries),
			    page * sizeof(*entries)) != (long)(count * sizeof(*entries)))
			return false;
		for (u64 i = 0; i < count; i++)
			if ((entries[i] & telling) != PAGE_PRESENT)
				return false;
	}
	return true;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libstp/user/memory/populate.h"
#include "unit.h"

/* More than one read of the page map. */
#define PAGES 1300UL

static bool is_present(const u8 *start, size_t length, bool for_writing)
{
	int page_map = open("/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC);
	bool answer = stp_memory_is_present(page_map, (uintptr_t)start, length, for_writing);

	assert_int_equal(close(page_map), 0);
	return answer;
}

static void one_missing_page_is_found(void **state)
{
	size_t page = getpagesize(), length = PAGES * page;
	u8 *start = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	(void)state;
	assert_false(is_present(start, length, false));
	memset(start, 1, length);
	assert_true(is_present(start, length, true));
	assert_int_equal(madvise(start + length - page, page, MADV_DONTNEED), 0);
	assert_true(is_present(start + 1, length - page - 1, true));
	assert_false(is_present(start + 1, length - page, false));
	assert_int_equal(munmap(start, length), 0);
}

static void writing_to_a_file_may_always_wait(void **state)
{
	size_t page = getpagesize();
	int file = memfd_create("file", MFD_CLOEXEC);
	u8 *start;

	(void)state;
	assert_int_equal(ftruncate(file, (off_t)page), 0);
	start = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	*start = 1;
	assert_true(is_present(start, page, false));
	assert_false(is_present(start, page, true));
	assert_false(stp_memory_is_present(-1, (uintptr_t)start, page, false));
	assert_int_equal(munmap(start, page) | close(file), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_missing_page_is_found),
		cmocka_unit_test(writing_to_a_file_may_always_wait),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

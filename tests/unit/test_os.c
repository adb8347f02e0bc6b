// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Biased locks and guarded copies. */
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libstp/os/guard.h"
#include "providers/stp/lock.h"
#include "unit.h"

#define NUM_THREADS (STP_BIAS_SLOTS + 2)
#define NUM_LOCKS   4000
#define TURNS	    200

static struct guarded {
	struct stp_lock lock;
	volatile u32 count;
	u32 biased;
} guarded[NUM_LOCKS];
static u32 current;

static void add_one(struct guarded *one)
{
	u32 count;

	stp_lock(&one->lock);
	count = one->count;
	for (int i = 0; i < 20; i++)
		(void)one->count;
	one->count = count + 1;
	one->biased += one->lock.mark != &one->lock.held;
	stp_unlock(&one->lock);
}

/* All crowd to one lock, and move on before a bias has become hard to earn there. */
static void *contend(void *argument)
{
	u64 *added = argument;

	for (u32 index; (index = stp_read_once(&current)) < NUM_LOCKS;) {
		for (u32 i = 0; i < TURNS; i++, ++*added)
			add_one(&guarded[index]);
		__atomic_compare_exchange_n(&current, &index, index + 1, false, __ATOMIC_RELAXED,
					    __ATOMIC_RELAXED);
	}
	return NULL;
}

TEST(a_lock_excludes_while_its_bias_comes_and_goes)
{
	u64 added[NUM_THREADS] = {}, expected = 0, counted = 0, biased = 0;
	pthread_t threads[NUM_THREADS];

	stp_bias_prepare();
	for (u32 i = 0; i < NUM_THREADS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, contend, &added[i]), 0);
	for (u32 i = 0; i < NUM_THREADS; i++) {
		assert_int_equal(pthread_join(threads[i], NULL), 0);
		expected += added[i];
	}
	for (u32 i = 0; i < NUM_LOCKS; i++) {
		counted += guarded[i].count;
		biased += guarded[i].biased;
	}
	assert_int_equal(counted, expected);
	assert_int_not_equal(biased, 0);
}

TEST(the_owner_cannot_enter_twice)
{
	struct stp_lock lock = {};

	stp_bias_prepare();
	for (u32 i = 0; i < TURNS; i++) {
		stp_lock(&lock);
		stp_unlock(&lock);
	}
	assert_non_null(stp_bias_enter(&lock.bias));
	assert_null(stp_bias_enter(&lock.bias));
	assert_false(stp_bias_exclude_until(&lock.bias, 0));
}

static void expect_copy(u8 *to, u8 *from, size_t size)
{
	for (size_t i = 0; i < size; i++)
		from[i] = size + i + 1;
	memset(to - 1, 0, size + 1);
	assert_int_equal(stp_guarded_copy(to, from, size), 0);
	assert_memory_equal(to, from, size);
	assert_int_equal(to[-1], 0);
}

/* Each buffer ends where a hole begins. */
TEST(a_copy_of_any_size_stays_in_bounds_and_survives_a_fault)
{
	size_t page = getpagesize();
	u8 *pages =
		mmap(NULL, 4 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	u8 *source_end = pages + page, *target_end = pages + 3 * page;

	assert_ptr_not_equal(pages, MAP_FAILED);
	assert_int_equal(mprotect(source_end, page, PROT_NONE), 0);
	assert_int_equal(mprotect(target_end, page, PROT_NONE), 0);
	stp_guard_install();
	for (size_t size = 0; size < 300; size++) {
		u8 *to = target_end - size, *from = source_end - size;

		expect_copy(to, from, size);
		if (!size)
			continue;
		assert_int_equal(stp_guarded_copy(to + 1, from, size), -EFAULT);
		assert_int_equal(stp_guarded_copy(to, from + 1, size), -EFAULT);
		assert_int_equal(stp_guarded_copy(target_end, from, size), -EFAULT);
		assert_int_equal(stp_guarded_copy(to, source_end, size), -EFAULT);
	}
	munmap(pages, 4 * page);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_lock_excludes_while_its_bias_comes_and_goes),
		cmocka_unit_test(the_owner_cannot_enter_twice),
		cmocka_unit_test(a_copy_of_any_size_stays_in_bounds_and_survives_a_fault),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The few types and primitives that the engine needs, in a process and in the kernel alike. */
#ifndef STP_ENGINE_BASE_BASE_H
#define STP_ENGINE_BASE_BASE_H

#ifdef __KERNEL__
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/types.h>
#include <asm/barrier.h>

#define stp_load_acquire(p)	   smp_load_acquire(p)
#define stp_store_release(p, v)	   smp_store_release(p, v)
#define stp_read_once(p)	   READ_ONCE(*(p))
#define stp_write_once(p, v)	   WRITE_ONCE(*(p), v)
#define stp_write_barrier()	   smp_wmb()
#define stp_full_barrier()	   smp_mb()
#define stp_arming_barrier()	   smp_mb()
#define STP_ARMING_NEEDS_NO_RUNNER true
#else
#include <linux/errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t s32;
typedef int64_t s64;

#define stp_load_acquire(p)	   __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define stp_store_release(p, v)	   __atomic_store_n(p, v, __ATOMIC_RELEASE)
#define stp_read_once(p)	   __atomic_load_n(p, __ATOMIC_RELAXED)
#define stp_write_once(p, v)	   __atomic_store_n(p, v, __ATOMIC_RELAXED)
#define stp_write_barrier()	   __atomic_thread_fence(__ATOMIC_RELEASE)
#define stp_full_barrier()	   __atomic_thread_fence(__ATOMIC_SEQ_CST)
/* In a process only the runner arms a CQ. */
#define stp_arming_barrier()	   ((void)0)
#define STP_ARMING_NEEDS_NO_RUNNER false

#define likely(x)   __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#endif

/* After a copy out of shared memory, keeps the compiler from reading the original again. */
#define stp_compiler_barrier() __asm__ volatile("" ::: "memory")

/* A freestanding compiler still requires these four of its environment. */
#define stp_memcpy  __builtin_memcpy
#define stp_memmove __builtin_memmove
#define stp_memset  __builtin_memset
#define stp_memcmp  __builtin_memcmp

#define STP_ARRAY_SIZE(a)		  (sizeof(a) / sizeof((a)[0]))
#define stp_container_of(p, type, member) ((type *)((char *)(p)-offsetof(type, member)))

#define STP_COLD     __attribute__((__cold__, __noinline__))
#define STP_NOINLINE __attribute__((__noinline__))
/* For the path of a short message, where a call and the struct that it needs cost too much. */
#define STP_INLINE static inline __attribute__((__always_inline__))

#define STP_CACHE_LINE	  64
#define STP_CACHE_ALIGNED __attribute__((aligned(STP_CACHE_LINE)))

/* Time is in nanoseconds from an origin of the host's choice, and is never zero. */
#define STP_USEC  1000ULL
#define STP_MSEC  (1000 * STP_USEC)
#define STP_SEC	  (1000 * STP_MSEC)
#define STP_NEVER (~0ULL)

static inline u64 stp_min(u64 a, u64 b)
{
	return a < b ? a : b;
}

static inline u64 stp_max(u64 a, u64 b)
{
	return a > b ? a : b;
}

/* a - b, or zero where that would be negative. */
static inline u64 stp_excess(u64 a, u64 b)
{
	return a > b ? a - b : 0;
}

static inline u32 stp_round_up_pow2(u32 n)
{
	return n <= 1 ? 1 : 1U << (32 - __builtin_clz(n - 1));
}

/* An IPv6 address, or an IPv4 address in its mapped form. */
struct stp_gid {
	u8 raw[16];
};

static inline bool stp_gid_equal(const struct stp_gid *a, const struct stp_gid *b)
{
	return !stp_memcmp(a, b, sizeof(*a));
}

static inline bool stp_gid_is_zero(const struct stp_gid *gid)
{
	static const struct stp_gid zero;

	return stp_gid_equal(gid, &zero);
}

static inline bool stp_gid_is_ipv4(const struct stp_gid *gid)
{
	static const u8 prefix[12] = { [10] = 0xff, [11] = 0xff };

	return !stp_memcmp(gid->raw, prefix, sizeof(prefix));
}

#endif

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The calls that take memory from an address. malloc() makes them inside libc, so libc's own
 * functions are patched, and free() itself costs nothing. UCX, libfabric and Open MPI patch the
 * same functions, over our jump or before it, and then reach the kernel by syscall(): so that has
 * a hook too.
 */
#include "hooks_unmap.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hook.h"
#include "patch.h"
#include "segments.h"

/* An allocator always trims a heap under its lock, and seldom unmaps under it. */
#define TRIM_TIMEOUT  (5 * STP_MSEC)
#define UNMAP_TIMEOUT (100 * STP_MSEC)

/* A sanitizer gives a block of this size a mapping of its own, and unmaps it without libc. */
#define LEAST_SANITIZER_MAPPING (128UL * 1024)

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*): libc's and the sanitizers' names
#define FOREIGN __attribute__((visibility("default")))
extern void *__curbrk FOREIGN;
FOREIGN __attribute__((weak)) int
__sanitizer_install_malloc_and_free_hooks(void (*after_malloc)(const void *block, size_t size),
					  void (*before_free)(const void *block));
FOREIGN __attribute__((weak)) int __sanitizer_get_ownership(const void *block);
FOREIGN __attribute__((weak)) size_t __sanitizer_get_allocated_size(const void *block);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*)

static const struct stp_unmap_watcher *watcher;
static int patch_error = -EAGAIN;
static u64 page_mask;
static u64 program_break;
static u64 epoch;

/* The whole pages around this thread's latest unmapping that held no region. */
static __thread struct {
	struct stp_address_range pages;
	u64 epoch;
} gap __attribute__((tls_model("initial-exec"))) = { .pages.end = UINT64_MAX };

static inline __typeof__(&syscall) next_syscall(void)
{
	return NEXT(syscall);
}

#define KERNEL(...) next_syscall()(__VA_ARGS__)

/* A loop of malloc() and free() makes these two calls, and they cost it no more than libc's. */
#ifdef __x86_64__
static STP_COLD long fail_with(long result)
{
	errno = (int)-result;
	return -1;
}

static inline long with_errno(long result)
{
	return unlikely((u64)result > -4096ULL) ? fail_with(result) : result;
}

static inline long raw_munmap(u64 address, u64 length)
{
	long result = SYS_munmap;

	__asm__ volatile("syscall"
			 : "+a"(result)
			 : "D"(address), "S"(length)
			 : "rcx", "r11", "memory");
	return with_errno(result);
}

static inline long raw_mmap(u64 address, u64 length, int protection, int flags, int fd, long offset)
{
	register int fourth __asm__("r10") = flags;
	register int fifth __asm__("r8") = fd;
	register long sixth __asm__("r9") = offset;
	long result = SYS_mmap;

	__asm__ volatile("syscall"
			 : "+a"(result)
			 : "D"(address), "S"(length), "d"(protection), "r"(fourth), "r"(fifth),
			   "r"(sixth)
			 : "rcx", "r11", "memory");
	return with_errno(result);
}
#else
static inline long raw_munmap(u64 address, u64 length)
{
	return KERNEL(SYS_munmap, address, length);
}

static inline long raw_mmap(u64 address, u64 length, int protection, int flags, int fd, long offset)
{
	return KERNEL(SYS_mmap, address, length, (long)protection, (long)flags, (long)fd, offset);
}
#endif

static u64 page_end(u64 address)
{
	return (address + page_mask) & ~page_mask;
}

/* Empty where the kernel would refuse the address. */
static struct stp_address_range pages_at(u64 address, u64 length)
{
	return (struct stp_address_range){ address,
					   address & page_mask ? 0 : address + page_end(length) };
}

static bool is_watched(struct stp_address_range range)
{
	u64 now = stp_load_acquire(&epoch);
	struct stp_address_range found;

	if (!now)
		return false;
	if (watcher->is_watched(range, &found))
		return true;
	gap.epoch = 0;
	stp_compiler_barrier();
	gap.pages = (struct stp_address_range){ page_end(found.start), found.end & ~page_mask };
	stp_compiler_barrier();
	gap.epoch = now;
	return false;
}

/* For a call that cannot fail, and that may take too long for the device to stand still. */
static STP_COLD bool give_up(struct stp_address_range range, u64 timeout)
{
	struct stp_unmapping unmapping = { .ranges = { range }, .timeout = timeout };

	if (!watcher->begin(&unmapping))
		return false;
	watcher->end(&unmapping);
	return true;
}

/* If the watcher cannot be told, the pages go but their addresses are never used again. */
static STP_NOINLINE long unmap_with_care(u64 address, u64 length)
{
	const int reserve = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

	if (!is_watched(pages_at(address, length)) ||
	    give_up(pages_at(address, length), UNMAP_TIMEOUT))
		return raw_munmap(address, length);
	return raw_mmap(address, length, PROT_NONE, reserve, -1, 0) == -1 ? -1 : 0;
}

static long unmap(u64 address, u64 length)
{
	if (unlikely(gap.epoch != stp_read_once(&epoch) || address < gap.pages.start ||
		     address + length > gap.pages.end))
		return unmap_with_care(address, length);
	return raw_munmap(address, length);
}

static STP_NOINLINE long map_over(u64 address, u64 length, int protection, int flags, int fd,
				  long offset)
{
	struct stp_unmapping unmapping = { .ranges = { pages_at(address, length) },
					   .timeout = protection == PROT_NONE ? UNMAP_TIMEOUT : 0 };
	bool has_begun = is_watched(unmapping.ranges[0]) && watcher->begin(&unmapping);
	long result = raw_mmap(address, length, protection, flags, fd, offset);

	/* For want of memory it may fail after the old mapping has gone. */
	if (result == -1 && errno != ENOMEM)
		unmapping.ranges[0].end = 0;
	if (has_begun)
		watcher->end(&unmapping);
	return result;
}

static long map(u64 address, u64 length, int protection, int flags, int fd, long offset)
{
	if (unlikely(flags & MAP_FIXED))
		return map_over(address, length, protection, flags, fd, offset);
	return raw_mmap(address, length, protection, flags, fd, offset);
}

static long remap(u64 address, u64 length, u64 new_length, int flags, u64 new_address)
{
	struct stp_unmapping unmapping = {
		.ranges = { pages_at(address, length),
			    pages_at(new_address, flags & MREMAP_FIXED ? new_length : 0) },
	};
	bool has_begun = (is_watched(unmapping.ranges[0]) || is_watched(unmapping.ranges[1])) &&
			 watcher->begin(&unmapping);
	long result = KERNEL(SYS_mremap, address, length, new_length, (long)flags,
			     flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? new_address : 0);

	if (result == -1)
		unmapping.ranges[0].end = unmapping.ranges[1].end = 0;
	else if ((u64)result == address)
		unmapping.ranges[0].start += page_end(new_length);
	if (has_begun)
		watcher->end(&unmapping);
	return result;
}

/*
 * This is how most heaps are trimmed. A shared mapping keeps its pages, and MADV_FREE tells the two
 * apart, since it takes only private memory.
 */
static long advise(u64 address, u64 length, int advice)
{
	int saved_errno = errno;

	if ((advice == MADV_DONTNEED || advice == MADV_FREE) &&
	    is_watched(pages_at(address, length)) &&
	    !KERNEL(SYS_madvise, address, length, (long)MADV_FREE))
		give_up(pages_at(address, length), TRIM_TIMEOUT);
	errno = saved_errno;
	return KERNEL(SYS_madvise, address, length, (long)advice);
}

/* Returns the break, as the kernel does. It stays where it is if the watcher cannot be told. */
static long move_break(u64 address)
{
	struct stp_unmapping unmapping = {
		.ranges = { { page_end(address), page_end(stp_read_once(&program_break)) } },
		.timeout = TRIM_TIMEOUT,
	};
	bool is_needed = address && is_watched(unmapping.ranges[0]);
	bool has_begun = is_needed && watcher->begin(&unmapping);
	long result = KERNEL(SYS_brk, is_needed && !has_begun ? 0 : address);

	stp_write_once(&program_break, result);
	unmapping.ranges[0].start = page_end(result);
	if (has_begun)
		watcher->end(&unmapping);
	return result;
}

static int libc_brk(void *address)
{
	__curbrk = (void *)move_break((uintptr_t)address);
	if ((uintptr_t)__curbrk >= (uintptr_t)address)
		return 0;
	errno = ENOMEM;
	return -1;
}

static long attach(int id, u64 address, int flags)
{
	struct stp_unmapping unmapping = {};
	struct shmid_ds status;
	bool has_begun;
	long result;

	if (flags & SHM_REMAP && !shmctl(id, IPC_STAT, &status))
		unmapping.ranges[0] = pages_at(address & ~page_mask, status.shm_segsz);
	has_begun = is_watched(unmapping.ranges[0]) && watcher->begin(&unmapping);
	result = KERNEL(SYS_shmat, (long)id, address, (long)flags);
	if (result == -1)
		unmapping.ranges[0].end = 0;
	if (has_begun)
		watcher->end(&unmapping);
	return result;
}

static void give_up_if_watched(struct stp_address_range range)
{
	if (is_watched(range))
		give_up(range, 0);
}

static long detach(u64 address)
{
	if (is_watched((struct stp_address_range){ address, UINT64_MAX }))
		segment_for_each_range(address, give_up_if_watched);
	return KERNEL(SYS_shmdt, address);
}

long watched_syscall(long number, const long words[6])
{
	switch (number) {
	case SYS_munmap:
		return unmap(words[0], words[1]);
	case SYS_mmap:
		return map(words[0], words[1], (int)words[2], (int)words[3], (int)words[4],
			   words[5]);
	case SYS_mremap:
		return remap(words[0], words[1], words[2], (int)words[3], words[4]);
	case SYS_madvise:
		return advise(words[0], words[1], (int)words[2]);
	case SYS_brk:
		return move_break(words[0]);
	case SYS_shmat:
		return attach((int)words[0], words[1], (int)words[2]);
	case SYS_shmdt:
		return detach(words[0]);
	default:
		return KERNEL(number, words[0], words[1], words[2], words[3], words[4], words[5]);
	}
}

/* In UCX 1.13 this function is the exception: it makes its system call by itself. */
EXPORT void *ucm_brk_syscall(void *address);
void *ucm_brk_syscall(void *address)
{
	return (void *)move_break((uintptr_t)address);
}

__attribute__((constructor)) static void patch_unmapping_calls(void)
{
	static const struct {
		const char *name;
		void *replacement;
	} patches[] = {
		{ "munmap", unmap },   { "mmap", map },	    { "mremap", remap },
		{ "madvise", advise }, { "brk", libc_brk }, { "shmat", attach },
		{ "shmdt", detach },
	};
	int saved_errno = errno;

	page_mask = getpagesize() - 1;
	move_break(0);
	patch_error = 0;
	for (size_t i = 0; i < STP_ARRAY_SIZE(patches) && !patch_error; i++)
		patch_error = patch_libc(patches[i].name, patches[i].replacement);
	errno = saved_errno;
}

static void after_sanitizer_malloc(const void *block, size_t size)
{
	(void)block, (void)size;
}

static void before_sanitizer_free(const void *block)
{
	size_t size = __sanitizer_get_ownership(block) ? __sanitizer_get_allocated_size(block) : 0;
	struct stp_address_range range = { (uintptr_t)block, (uintptr_t)block + size };

	if (size >= LEAST_SANITIZER_MAPPING && is_watched(range))
		give_up(range, 0);
}

EXPORT int stp_preload_watch_unmapping(const struct stp_unmap_watcher *new_watcher, u64 **its_epoch)
{
	/* Another library's constructor may open the device before ours has run. */
	if (patch_error == -EAGAIN)
		patch_unmapping_calls();
	watcher = new_watcher;
	*its_epoch = &epoch;
	if (__sanitizer_install_malloc_and_free_hooks)
		__sanitizer_install_malloc_and_free_hooks(after_sanitizer_malloc,
							  before_sanitizer_free);
	return patch_error;
}

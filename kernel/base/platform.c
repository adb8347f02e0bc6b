// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The engine's memory, randomness, clock and CRCs, in the kernel. */
#include <linux/crc32.h>
#include <linux/crc32c.h>
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "libstp/engine/verbs/host.h"
#include "libstp/engine/wire/icrc.h"
#include "libstp/engine/wire/stream.h"

/* A pass of the engine always has softirqs off, and a command never has. */
void *stp_host_alloc(size_t size)
{
	if (softirq_count())
		return kzalloc(size, GFP_ATOMIC | __GFP_NOWARN);
	return kvzalloc(size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
}

void stp_host_free(void *memory)
{
	kvfree(memory);
}

void *stp_host_alloc_ring(size_t size)
{
	return __vmalloc(PAGE_ALIGN(size), GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN);
}

/* A process that still has the ring mapped keeps its pages. */
void stp_host_free_ring(void *memory, size_t size)
{
	vfree(memory);
}

u32 stp_host_random(struct stp_engine *engine)
{
	return get_random_u32();
}

u64 stp_host_timestamp(struct stp_engine *engine)
{
	return ktime_get_ns();
}

u32 stp_host_crc32(u32 crc, const void *data, u32 size)
{
	return ~crc32_le(~crc, data, size);
}

u32 stp_host_crc32c(u32 crc, const void *data, u32 size)
{
	return crc32c(crc, data, size);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The engine's randomness, clock and CRCs, in the kernel. */
#include <linux/crc32.h>
#include <linux/crc32c.h>
#include <linux/ktime.h>
#include <linux/random.h>

#include "libstp/engine/verbs/host.h"
#include "libstp/engine/wire/icrc.h"
#include "libstp/engine/wire/stream.h"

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

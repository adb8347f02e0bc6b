// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <isa-l/crc.h>
#include <string.h>

#include "libstp/engine/wire/icrc.h"
#include "libstp/engine/wire/stream.h"

u32 stp_host_crc32(u32 crc, const void *data, u32 size)
{
	return crc32_gzip_refl(crc, data, size);
}

#ifdef __x86_64__
/* What ISA-L folds in one step. It is slow to finish off a remainder, and slow to start. */
#define FOLD 256

__attribute__((target("sse4.2"))) static u32 sum_by_instruction(u64 crc, const u8 *bytes, u32 size)
{
	for (u64 word; size >= sizeof(word); bytes += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		crc = __builtin_ia32_crc32di(crc, word);
	}
	for (u32 word; size >= sizeof(word); bytes += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		crc = __builtin_ia32_crc32si(crc, word);
	}
	while (size--)
		crc = __builtin_ia32_crc32qi(crc, *bytes++);
	return crc;
}
#endif

u32 stp_host_crc32c(u32 crc, const void *data, u32 size)
{
#ifdef __x86_64__
	if (likely(__builtin_cpu_supports("sse4.2"))) {
		u32 folded = size - size % FOLD;

		if (folded)
			crc = crc32_iscsi((unsigned char *)data, (int)folded, crc);
		return sum_by_instruction(crc, (const u8 *)data + folded, size - folded);
	}
#endif
	return crc32_iscsi((unsigned char *)data, (int)size, crc);
}

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* FNV-1a, which is quick and no defence against a chosen input. */
#ifndef STP_OS_HASH_H
#define STP_OS_HASH_H

#include "libstp/engine/base/base.h"

#define STP_EMPTY_HASH 0xcbf29ce484222325ULL

static inline u64 stp_hash_add(u64 hash, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const u8 *)bytes)[i]) * 0x100000001b3ULL;
	return hash;
}

#endif

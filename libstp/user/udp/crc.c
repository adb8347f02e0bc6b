// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <isa-l/crc.h>

#include "libstp/engine/wire/icrc.h"
#include "libstp/engine/wire/stream.h"

u32 stp_host_crc32(u32 crc, const void *data, u32 size)
{
	return crc32_gzip_refl(crc, data, size);
}

u32 stp_host_crc32c(u32 crc, const void *data, u32 size)
{
	return crc32_iscsi((unsigned char *)data, (int)size, crc);
}

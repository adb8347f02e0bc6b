// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The allocator that libstp/cm and the engine's timers ask of their host. */
#include <stdlib.h>

#include "libstp/engine/verbs/host.h"

void *stp_host_alloc(size_t size)
{
	return calloc(1, size);
}

void stp_host_free(void *memory)
{
	free(memory);
}

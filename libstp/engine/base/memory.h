/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The allocator, which the host defines. */
#ifndef STP_ENGINE_BASE_MEMORY_H
#define STP_ENGINE_BASE_MEMORY_H

#include "base.h"

/* Zeroed, or NULL. Also called on the data path, where it must not sleep. */
void *stp_host_alloc(size_t size);
void stp_host_free(void *memory);

#endif

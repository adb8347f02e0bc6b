/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef STP_OS_MEMLOCK_H
#define STP_OS_MEMLOCK_H

#include <stdint.h>

/* The bytes that this process may pin, as the kernel would judge; UINT64_MAX for any amount. */
uint64_t stp_memlock_limit(void);

#endif

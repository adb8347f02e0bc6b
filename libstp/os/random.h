/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef STP_OS_RANDOM_H
#define STP_OS_RANDOM_H

#include <stddef.h>

/* Fills up to 256 bytes. Returns 0, or the negative errno with which getrandom() was refused. */
int stp_random_fill(void *bytes, size_t size);

#endif

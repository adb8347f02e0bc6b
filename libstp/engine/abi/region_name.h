/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The name of a persistent region. */
#ifndef STP_ENGINE_ABI_REGION_NAME_H
#define STP_ENGINE_ABI_REGION_NAME_H

#include "libstp/engine/base/base.h"

#define STP_MAX_NAME  128
#define STP_MAX_NAMES 1024 /* in a protection domain */

struct stp_name {
	u64 length;
	char text[STP_MAX_NAME]; /* not terminated */
};

static inline bool stp_name_is_valid(const struct stp_name *name)
{
	return name->length && name->length <= STP_MAX_NAME;
}

static inline bool stp_name_equal(const struct stp_name *a, const struct stp_name *b)
{
	return a->length == b->length && !stp_memcmp(a->text, b->text, a->length);
}

#endif

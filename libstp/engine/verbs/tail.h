/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Programs poll the end of a buffer to see that a message has arrived. So a message's last bytes,
 * its tail, land after all the rest, its body.
 */
#ifndef STP_ENGINE_VERBS_TAIL_H
#define STP_ENGINE_VERBS_TAIL_H

#include "libstp/engine/base/base.h"

#define STP_TAIL_SIZE 64

STP_INLINE u32 stp_body_length(u32 length)
{
	return stp_excess(length, STP_TAIL_SIZE);
}

/*
 * Lands a message of `length` bytes by calling copy(arguments, offset, size) for its body, if it
 * has one, and then for its tail. Gives the first error. As a macro, it lets `copy` be inlined.
 */
#define STP_LAND_TAIL_LAST(length, copy, ...)                                \
	({                                                                   \
		u32 length_ = (length), body_ = stp_body_length(length_);    \
		int error_ = body_ ? copy(__VA_ARGS__, 0, body_) : 0;        \
                                                                             \
		stp_write_barrier();                                         \
		error_ ? error_ : copy(__VA_ARGS__, body_, length_ - body_); \
	})

#endif
